//! Strings of a fixed form, each with the CEL rule that checks it.

use std::{borrow::Cow, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// The length limit keeps the rule within the API server's cost budget.
fn checked_string(max_length: usize, rule: &str, message: &str) -> Schema {
    json_schema!({
        "type": "string",
        "maxLength": max_length,
        "x-kubernetes-validations": [{"rule": rule, "message": message}],
    })
}

/// A model, as `provider/model`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelName(pub String);

impl JsonSchema for ModelName {
    fn schema_name() -> Cow<'static, str> {
        "ModelName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let rule = "self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')";
        checked_string(200, rule, "write a model as provider/model, such as anthropic/claude-sonnet-5-6")
    }
}

/// A length of time, such as `90s` or `1h30m`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period(pub String);

impl Period {
    /// `None` only for a value that the rule refuses.
    pub fn duration(&self) -> Option<Duration> {
        self.0.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let rule = "self != '' && self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')";
        checked_string(18, rule, "write a duration such as 90s, 10m or 1h30m")
    }
}
