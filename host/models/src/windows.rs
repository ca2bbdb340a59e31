//! How many tokens each model can take. A refusal that names the number corrects what was assumed.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::{CallError, ModelId, Models};

/// A smaller number in a refusal is not a window.
const SMALLEST: usize = 1024;
/// What comes before the window in providers' refusals.
const LEADS: [&str; 8] = [
    " > ",
    "maximum context length is ",
    "context length is only ",
    "maximum input length ",
    "configured limit of ",
    "number of tokens allowed (",
    "context size (",
    "(TPM): Limit ",
];

#[derive(Default)]
pub(crate) struct KnownWindows(Mutex<HashMap<ModelId, usize>>);

impl KnownWindows {
    pub(crate) fn learn(&self, model: &ModelId, error: &CallError) {
        if let Some(window) = error.too_long().and_then(named_in) {
            self.0.lock().insert(model.clone(), window);
        }
    }
}

impl Models {
    /// The window that a refusal has named, if there has been one.
    pub fn learnt_window(&self, model: &ModelId) -> Option<usize> {
        self.windows.0.lock().get(model).copied()
    }
}

impl ModelId {
    /// What current models have at least. Ollama drops what does not fit without a word, so there is nothing
    /// to learn from it, and its smallest default is assumed.
    pub fn usual_window(&self) -> usize {
        match &*self.provider {
            "ollama" => 4096,
            _ if self.name.contains("claude") => 200_000,
            _ => 128_000,
        }
    }
}

fn named_in(refusal: &str) -> Option<usize> {
    let number_after = |lead: &str| {
        let digits = refusal.split_once(lead)?.1.chars().take_while(|c| c.is_ascii_digit() || *c == ',');
        digits.filter(char::is_ascii_digit).collect::<String>().parse::<usize>().ok()
    };
    let window = LEADS.into_iter().find_map(number_after)?;
    // In `input + max_tokens > window`, the room for the reply is taken out of the window.
    window.checked_sub(number_after(" + ").unwrap_or(0)).filter(|&window| window >= SMALLEST)
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn the_window_is_read_from_each_providers_words() {
        for (refusal, window) in [
            ("prompt is too long: 208310 tokens > 200000 maximum", Some(200_000)),
            ("input length and `max_tokens` exceed context limit: 188240 + 32000 > 200000, decrease it", Some(168_000)),
            ("This model's maximum context length is 8,192 tokens. However, you requested 9000", Some(8192)),
            ("Input tokens exceed the configured limit of 272000 tokens.", Some(272_000)),
            ("The input token count (9) exceeds the maximum number of tokens allowed (1048576).", Some(1_048_576)),
            ("request (5000 tokens) exceeds the available context size (4096 tokens)", Some(4096)),
            ("Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 8457", Some(8000)),
            ("Requested input length 99009 exceeds maximum input length 8192", Some(8192)),
            ("Your input exceeds the context window of this model.", None),
            ("prompt is too long: 2 tokens > 1 maximum", None),
        ] {
            assert_eq!(named_in(refusal), window, "{refusal}");
        }
    }
}
