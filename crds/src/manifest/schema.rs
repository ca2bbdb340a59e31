//! Checks a value against a resource's schema. Where the API server has words for a fault, these are the same.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::document::Fault;

pub(super) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

pub(super) fn check(value: &Value, schema: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    walk(value, schema, "", &mut faults);
    faults
}

fn walk(value: &Value, schema: &Value, path: &str, faults: &mut Vec<Fault>) {
    if let Some(cause) = wrong_type(value, schema) {
        return faults.push(Fault { field: path.into(), cause });
    }
    let cause = unsupported(value, schema).or_else(|| out_of_bounds(value, schema));
    faults.extend(cause.map(|cause| Fault { field: path.into(), cause }));
    if let Value::Array(items) = value {
        for (index, item) in items.iter().enumerate() {
            walk(item, &schema["items"], &format!("{path}[{index}]"), faults);
        }
    }
    let Value::Object(fields) = value else { return };
    let Value::Object(known) = &schema["properties"] else {
        let entry = &schema["additionalProperties"];
        return fields.iter().for_each(|(name, field)| walk(field, entry, &format!("{path}.{name}"), faults));
    };
    for (name, field) in fields {
        let path = format!("{path}.{name}");
        match known.get(name) {
            Some(schema) => walk(field, schema, &path, faults),
            None => {
                let names: Vec<&str> = known.keys().map(String::as_str).collect();
                faults.push(Fault { field: path, cause: format!("unknown field; {}", hint(name, &names)) });
            }
        }
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.filter(|name| !fields.contains_key(*name));
    faults.extend(missing.map(|name| Fault { field: format!("{path}.{name}"), cause: "Required value".into() }));
}

fn wrong_type(value: &Value, schema: &Value) -> Option<String> {
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let wanted: Vec<&str> = match &schema["type"] {
        _ if schema["x-kubernetes-int-or-string"] == true => vec!["integer", "string"],
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null").collect(),
        kind => vec![kind.as_str()?],
    };
    let is_scalar = value.is_number() || value.is_boolean();
    let advice = if is_scalar && wanted.contains(&"string") { "; put it in quotes" } else { "" };
    (!wanted.contains(&found)).then(|| format!("must be of type {}, not {found}{advice}", wanted.join(",")))
}

fn unsupported(value: &Value, schema: &Value) -> Option<String> {
    let supported = schema["enum"].as_array().filter(|supported| !supported.contains(value))?;
    let supported: Vec<String> = supported.iter().map(Value::to_string).collect();
    Some(format!("Unsupported value: {value}: supported values: {}", supported.join(", ")))
}

fn out_of_bounds(value: &Value, schema: &Value) -> Option<String> {
    let below = |size: f64, keyword: &str| schema[keyword].as_f64().filter(|&bound| size < bound);
    let above = |size: f64, keyword: &str| schema[keyword].as_f64().filter(|&bound| size > bound);
    let too_many =
        |count: usize, keyword: &str| Some(format!("must have at most {} items", above(count as f64, keyword)?));
    match value {
        Value::Number(number) => {
            let number = number.as_f64()?;
            let low = below(number, "minimum").map(|bound| format!("should be greater than or equal to {bound}"));
            low.or_else(|| Some(format!("should be less than or equal to {}", above(number, "maximum")?)))
        }
        Value::String(text) => {
            let length = text.chars().count() as f64;
            let short = below(length, "minLength").map(|bound| format!("should be at least {bound} chars long"));
            short.or_else(|| Some(format!("Too long: may not be more than {} characters", above(length, "maxLength")?)))
        }
        Value::Array(items) => too_many(items.len(), "maxItems"),
        Value::Object(fields) => too_many(fields.len(), "maxProperties"),
        _ => None,
    }
}

/// The name that was probably meant, or else all of them.
pub(super) fn hint(written: &str, names: &[&str]) -> String {
    let distance = |name: &str| strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase());
    match names.iter().min_by_key(|name| distance(name)) {
        Some(name) if distance(name) <= 2 => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", names.join(", ")),
    }
}
