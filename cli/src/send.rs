//! `ax send`

use std::{
    io::{self, IsTerminal, Write},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, bail};
use futures::StreamExt;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::timeout,
};

use crate::client::{self, Client};

/// A little more than the server holds back a stream's headers.
const CANCEL_LIMIT: Duration = Duration::from_secs(6);
const NOT_CANCELLED: &str = "the turn could not be cancelled";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The message. `-` stands for standard input, which is also read when there is no message
    text: Vec<String>,
    /// The agent to ask [default: the only one, or `main`]
    #[arg(short, long, value_name = "A")]
    agent: Option<String>,
    /// A name for the conversation; use it again to go on
    #[arg(short, long, value_name = "S")]
    session: Option<String>,
    /// Print the whole chat completion as JSON, with its `session_id`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: client::Options,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let text = message(options.text)?;
    let client = Client::new(options.server)?;
    let agent = match options.agent {
        Some(agent) => agent,
        None => default_agent(&client).await?,
    };
    let body = json!({
        "model": agent,
        "messages": [{"role": "user", "content": text}],
        "session_id": options.session,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    let request = client.request(Method::POST, "/v1/chat/completions").header("x-ax-events", "true").json(&body);
    // A turn outlives its client, so Ctrl-C has to cancel it. That takes the id in the response's headers.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut response = pin!(client.send(request));
    let turn = tokio::select! {
        response = &mut response => {
            let response = response?;
            let turn = header(&response, "x-request-id");
            tokio::select! {
                printed = print(response, options.json) => return printed,
                _ = interrupt.recv() => turn,
            }
        }
        _ = interrupt.recv() => header(&timeout(CANCEL_LIMIT, response).await.context(NOT_CANCELLED)??, "x-request-id"),
    };
    let cancel = client.request(Method::POST, &format!("/v1/turns/{}/cancel", turn.context(NOT_CANCELLED)?));
    client.send(cancel.timeout(CANCEL_LIMIT)).await.context(NOT_CANCELLED)?;
    bail!("the turn was cancelled")
}

fn message(mut words: Vec<String>) -> anyhow::Result<String> {
    if words.is_empty() {
        anyhow::ensure!(!io::stdin().is_terminal(), "give a message, as in: ax send \"Hello\"");
        words.push("-".into());
    }
    if let Some(place) = words.iter().position(|word| word == "-").filter(|&at| at == 0 || at == words.len() - 1) {
        let input = io::read_to_string(io::stdin()).context("can't read standard input")?;
        let (input, rest) =
            (input.trim_start_matches('\u{feff}'), [&words[..place], &words[place + 1..]].concat().join(" "));
        let parts = if place == 0 { [input, &rest] } else { [&rest, input] };
        return Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(words.join(" "))
}

async fn default_agent(client: &Client) -> anyhow::Result<String> {
    let models: Value = client.send(client.request(Method::GET, "/v1/models")).await?.json().await?;
    let ids = models["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
    match &ids.filter(|id| !id.ends_with(":plain")).collect::<Vec<_>>()[..] {
        [] => bail!("the server has no agent that you may use"),
        [only] => Ok((*only).to_owned()),
        several if several.contains(&"main") => Ok("main".into()),
        several => bail!("choose an agent with --agent: {}", several.join(", ")),
    }
}

fn header(response: &Response, name: &str) -> Option<String> {
    response.headers().get(name)?.to_str().ok().map(str::to_owned)
}

async fn print(response: Response, as_json: bool) -> anyhow::Result<()> {
    let session = header(&response, "x-session-id");
    let (mut events, mut out) = (SseStream::from_bytes_stream(response.bytes_stream()), io::stdout());
    let (mut answer, mut finish_reason, on_terminal) = (String::new(), Value::Null, out.is_terminal());
    while let Some(Ok(event)) = events.next().await {
        let mut data: Value = serde_json::from_str(&event.data.unwrap_or_default())?;
        if let Some(name) = event.event {
            if name == "status" && io::stderr().is_terminal() {
                eprintln!("{}", data["message"].as_str().unwrap_or_default());
            } else if name == "approval" {
                eprintln!("Approval needed for {}: {}", data["action"], data["url"].as_str().unwrap_or_default());
            }
        } else if let Some(error) = client::error_in(&data) {
            return Err(if as_json || answer.is_empty() { error } else { writeln!(out).map(|()| error)? });
        } else if let Some(choice) = data["choices"].get(0) {
            let text = choice["delta"]["content"].as_str().unwrap_or_default();
            answer.push_str(text);
            finish_reason = choice["finish_reason"].clone();
            if !as_json {
                // To a terminal, a model's control characters would be commands.
                write!(out, "{}", text.replace(|c: char| on_terminal && c.is_control() && !"\n\t".contains(c), ""))?;
                out.flush()?;
            }
        } else if as_json {
            // The last chunk has the usage and no choices.
            let message = json!({"role": "assistant", "content": answer});
            data["object"] = "chat.completion".into();
            data["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
            data["session_id"] = session.into();
            return Ok(writeln!(out, "{data}")?);
        } else {
            return Ok(writeln!(out)?);
        }
    }
    bail!("the connection closed before the answer was complete")
}
