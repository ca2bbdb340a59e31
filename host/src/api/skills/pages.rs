//! `/skills`, with a card for each skill that waits for this admin.

use axum::{
    Extension,
    body::Body,
    extract::State,
    response::{IntoResponse, Redirect},
};
use serde_json::Value;

use super::{Decision, is_waiting};
use crate::{
    api::{
        Api,
        page::{PageResult, escaped, fields, page},
    },
    auth::Caller,
};

/// Begins the name of a field that has a credential's value.
const VALUE: &str = "value-";

fn text(value: &Value) -> String {
    escaped(value.as_str().unwrap_or_default())
}

fn each(list: &Value, html: impl Fn(&Value) -> String) -> String {
    list.as_array().into_iter().flatten().map(html).collect()
}

fn form(card: &Value) -> String {
    let [agent, name, description] = ["agent", "name", "description"].map(|field| text(&card[field]));
    let host = |host: &Value| format!(r#"<li>{0}<input type="hidden" name="host" value="{0}">"#, text(host));
    let credential = |need: &Value| {
        let (variable, is_shared) = (text(&need["envName"]), need["scope"] == "agent");
        let scopes = escaped(&need["scopes"].to_string());
        let account =
            need["provider"].as_str().map(|name| format!("<p>{variable} is for {}, with {scopes}.", escaped(name)));
        account.unwrap_or_default()
            + &match need["authType"].as_str() {
                _ if need["provided"] == true => String::new(),
                Some("api_key") if is_shared => format!(
                    r#"<p><label>{variable}, for all users<br>
<input type="password" name="{VALUE}{variable}" autocomplete="off"></label>"#
                ),
                _ if is_shared => {
                    format!("<p>Once it is approved, ask the agent for the link that connects {variable}.")
                }
                _ => format!("<p>Each user is asked for their own {variable}."),
            }
    };
    format!(
        r#"<h2>{name}, of {agent}</h2><p>{description}<form method="post"><p>It wants to reach:<ul>{}</ul>{}
<input type="hidden" name="agent" value="{agent}"><input type="hidden" name="skill" value="{name}">
<p><button name="choice" value="approve">Approve</button>
<button name="choice" value="dismiss">Dismiss</button></form>"#,
        each(&card["hosts"], host),
        each(&card["credentials"], credential),
    )
}

pub(in crate::api) async fn list(State(api): State<Api>, Extension(caller): Extension<Caller>) -> PageResult {
    let cards = api.cards(&caller, None).await?;
    let (waiting, others): (Vec<_>, Vec<_>) = cards.iter().partition(|card| is_waiting(card));
    let line = |card: &&Value| {
        let [agent, path, state, error] = ["agent", "path", "state", "error"].map(|field| text(&card[field]));
        format!(
            "<li>{agent}, {path}: <b>{state}</b> {error}{}",
            each(&card["warnings"], |it| format!("<br>{}", text(it)))
        )
    };
    let forms: String = waiting.into_iter().map(form).collect();
    let forms = if forms.is_empty() { "<p>No skill is waiting for you." } else { &forms };
    Ok(page("Skills", &format!("{forms}<ul>{}</ul>", others.iter().map(line).collect::<String>())))
}

pub(in crate::api) async fn decide(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    form: Body,
) -> PageResult {
    let fields = fields(form).await?;
    let all = |name: &'static str| fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.clone());
    let values = fields.iter().filter(|(_, value)| !value.is_empty());
    let decision = Decision {
        agent: Some(all("agent").collect()),
        skill: all("skill").collect(),
        hosts: Some(all("host").collect()),
        credentials: values.filter_map(|(key, value)| Some((key.strip_prefix(VALUE)?.into(), value.clone()))).collect(),
    };
    api.decide_on_skill(&caller, decision, all("choice").eq(["approve"])).await?;
    Ok(Redirect::to("/skills").into_response())
}
