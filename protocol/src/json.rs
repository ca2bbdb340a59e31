//! A bound on what parsing untrusted JSON can cost. Two bytes of `[0,0,...]` become a value of 72, so a
//! limit on bytes alone would let one request take a gigabyte.

use crate::{Code, Failure};

const MAX_VALUES: usize = 1_000_000;

/// Refuses JSON with too many values, without building any.
pub fn check_size(json: &[u8]) -> Result<(), Failure> {
    if json.len() <= MAX_VALUES {
        return Ok(());
    }
    let (mut values, mut in_string, mut escaped) = (0, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    if values > MAX_VALUES {
        return Err(Code::RequestTooLarge.because(format!("the request has more than {MAX_VALUES} JSON values")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_and_the_text_within_strings_is_not() {
        let many = json!(["\\", vec![0; MAX_VALUES]]).to_string();
        assert_eq!(check_size(many.as_bytes()).unwrap_err().code, Code::RequestTooLarge);
        assert_eq!(check_size(json!({"quoted": many}).to_string().as_bytes()), Ok(()));
    }
}
