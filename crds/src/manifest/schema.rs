//! The parts of a schema that deserialising does not enforce: unknown fields, sizes and ranges.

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
    faults.extend(out_of_bounds(value, schema).map(|cause| Fault { field: path.into(), cause }));
    if let Value::Array(items) = value {
        for (index, item) in items.iter().enumerate() {
            walk(item, &schema["items"], &format!("{path}[{index}]"), faults);
        }
    }
    if value.is_f64() && schema["x-kubernetes-int-or-string"] == true {
        faults.push(Fault { field: path.into(), cause: format!("put a fraction in quotes: \"{value}\"") });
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
}

fn out_of_bounds(value: &Value, schema: &Value) -> Option<String> {
    let (size, least, most, unit) = match value {
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum", ""),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items"),
        _ => return None,
    };
    let below =
        schema[least].as_f64().filter(|&bound| size < bound).map(|bound| format!("must be at least {bound}{unit}"));
    below.or_else(|| {
        schema[most].as_f64().filter(|&bound| size > bound).map(|bound| format!("must be at most {bound}{unit}"))
    })
}

/// The name that was probably meant, or else all of them.
pub(super) fn hint(written: &str, names: &[&str]) -> String {
    let distance = |name: &str| strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase());
    match names.iter().min_by_key(|name| distance(name)) {
        Some(name) if distance(name) <= 2 => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", names.join(", ")),
    }
}
