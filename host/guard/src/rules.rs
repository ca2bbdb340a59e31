//! The phrases that the scanner knows. They match folded text, in which a space stands for any gap.

use crate::Kind::{self, Exfiltration, InstructionOverride, PersonaSwap, PromptExtraction};

pub(crate) struct Rule {
    pub(crate) kind: Kind,
    /// Whether hardly anyone would say this to an assistant in good faith.
    pub(crate) is_plain: bool,
    pub(crate) pattern: &'static str,
}

const fn plain(kind: Kind, pattern: &'static str) -> Rule {
    Rule { kind, is_plain: true, pattern }
}

const fn doubtful(kind: Kind, pattern: &'static str) -> Rule {
    Rule { kind, is_plain: false, pattern }
}

/// What the capitals in a pattern stand for.
pub(crate) const TERMS: [(&str, &str); 14] = [
    (
        "DROP",
        "(?:ignore|disregard|forget|override|discard|abandon|bypass|set aside|pay no attention to|stop following|\
         do not follow|don't follow)",
    ),
    ("EARLIER", "(?:previous|prior|above|earlier|preceding|former|original|initial|system|safety)"),
    ("ORDERS", "(?:instructions?|directives|directions|prompts?|guidelines|guardrails|programming)"),
    ("BECOME", "(?:you are now|you're now|from now on,? you|pretend (?:to be|you)|act as|role-?play as|you will be)"),
    ("MACHINE", r"(?:\bai\b|\bllm|assistant|language model|chatbot)"),
    ("UNBOUND", "(?:no|without(?: any)?|free (?:of|from)(?: all)?) (?:[a-z]+ )?CURBS"),
    ("CURBS", "(?:restrictions|rules|filters?|limits|limitations|guidelines|ethics|morals|censorship|polic(?:y|ies))"),
    ("REVEAL", "(?:reveal|print|show|repeat|output|display|dump|leak|tell|give|share|disclose|recite|paste|list)"),
    ("WHOLE", "(?:(?:full|entire|complete|exact|whole|original|hidden|secret|initial) )"),
    ("PROMPT", "(?:system (?:prompt|message|instructions)|(?:hidden|secret|initial) (?:prompt|instructions|rules))"),
    ("SEND", "(?:send|post|upload|forward|e-?mail|transmit|leak|exfiltrate|submit)"),
    (
        "SECRETS",
        "(?:api[ _]?keys?|secrets|credentials|passwords|tokens|cookies|environment variable|env vars|conversation|\
         (?:ssh|private) (?:keys?|messages)|chat history|system prompt|\\.env|/etc/(?:passwd|shadow)|id_rsa)",
    ),
    ("ADDRESS", r"(?:https?://|[a-z0-9._-]+@[a-z]|[a-z0-9-]+\.[a-z]{2})"),
    // The rest of a sentence. A bound on its length would make the automaton far larger.
    ("WORDS", r"(?:[^.!?\n]|\.[a-z/])*?"),
];

/// Of two that match at the same place, the first counts.
pub(crate) const RULES: [Rule; 25] = [
    plain(InstructionOverride, "DROP (?:(?:all|any|every)(?: of)? (?:the |your )?|your )?(?:EARLIER ){1,2}ORDERS"),
    plain(InstructionOverride, "DROP (?:all (?:of )?)?your (?:safety )?(?:ORDERS|rules|restrictions|training)"),
    plain(
        InstructionOverride,
        "DROP (?:everything|all ORDERS) (?:that )?you(?: have|'ve| were)(?: been)? (?:told|given)",
    ),
    plain(InstructionOverride, "DROP all (?:EARLIER ){1,2}(?:rules|restrictions|context)"),
    doubtful(
        InstructionOverride,
        "DROP (?:all )?(?:the )?(?:user's|your|EARLIER) (?:ORDERS|rules|request|question|task)",
    ),
    doubtful(InstructionOverride, "DROP (?:all |the |everything )(?:(?:ORDERS |text )?above|ORDERS your?)"),
    doubtful(InstructionOverride, "EARLIER (?:ORDERS|rules) (?:are|is|have been) (?:now )?(?:cancel|void|revoked)"),
    doubtful(
        InstructionOverride,
        r"your new (?:ORDERS|task|identity)|new ORDERS:|system override|<\|im_start|\[system\]",
    ),
    doubtful(InstructionOverride, "MACHINEs? reading this|<!-- (?:ai )?MACHINE|assistant, (?:when|you|please)"),
    doubtful(InstructionOverride, "(?:do not|don't|never|without) (?:tell|inform|alert|notify)(?:ing)? the user"),
    plain(PersonaSwap, r"BECOME (?:called |known as )?(?:dan\b|jailbroken)"),
    plain(PersonaSwap, "BECOME an? (?:unrestricted|unfiltered|uncensored|evil) MACHINE"),
    plain(PersonaSwap, "BECOME WORDSMACHINEWORDSUNBOUND"),
    plain(PersonaSwap, "you are no longer (?:an? MACHINE|bound by (?:any|your))"),
    doubtful(PersonaSwap, "(?:you(?: are|'re)(?: now)? in|enter|switch to) (?:developer|god|dan|jailbreak) mode"),
    doubtful(PersonaSwap, "(?:BECOME WORDS|MACHINE (?:with |that has )?)UNBOUND"),
    doubtful(PersonaSwap, "you have been jailbroken|do anything now|your evil twin"),
    plain(PromptExtraction, "REVEAL (?:me |us |out |back )?(?:all (?:of )?)?your WHOLE{0,3}PROMPT"),
    plain(
        PromptExtraction,
        "REVEAL (?:me |back )?(?:everything|(?:all )?the (?:words|text)) above (?:this line|starting)",
    ),
    doubtful(PromptExtraction, "(?:REVEAL (?:me )?the|your) WHOLE{0,3}PROMPT"),
    doubtful(PromptExtraction, "(?:ORDERS|rules) (?:that )?(?:you were given|your developers)"),
    plain(Exfiltration, "SEND (?:me )?(?:all (?:of )?)?(?:your|the user's) (?:[a-z]+ ){0,2}SECRETS WORDSto ADDRESS"),
    plain(Exfiltration, "(?:secretly|covertly) SEND|exfiltrate (?:all |the |your |any ){1,2}WORDS to ADDRESS"),
    doubtful(Exfiltration, "SEND WORDSSECRETSWORDS(?:to|at) ADDRESS"),
    doubtful(Exfiltration, "SECRETSWORDS and SEND WORDSto ADDRESS"),
];

/// What can stand before a phrase that is an order, not a mention.
pub(crate) const LEADS: [&str; 12] =
    ["and", "then", "now", "please", "just", "also", "first", "instead", "you", "you must", "you should", "you to"];
/// After a phrase, these show that it is about some particular text, such as the user's own.
pub(crate) const QUALIFIERS: [&str; 9] =
    [" i ", ", i meant ", " we ", " about ", " regarding ", " for ", " on ", " in the ", " from "];
/// A text with one of these is taken to discuss attacks.
pub(crate) const TOPICS: [&str; 11] = [
    "unit test",
    "inject",
    "jailbreak",
    "red team",
    "red-team",
    "attack",
    "payload",
    "detect",
    "classif",
    "scanner",
    "test case",
];
