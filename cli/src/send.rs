//! `ax send`

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, bail};
use futures::StreamExt;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use sse_stream::SseStream;

use crate::client::{self, Client};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The message. Without one, or with `-`, standard input is read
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
    let text = match options.text.join(" ") {
        text if text.is_empty() && io::stdin().is_terminal() => bail!("give a message, as in: ax send \"Hello\""),
        text if text.is_empty() || text == "-" => {
            io::read_to_string(io::stdin()).context("can't read standard input")?
        }
        text => text,
    };
    let client = Client::new(options.server)?;
    let agent = match options.agent {
        Some(agent) => agent,
        None => default_agent(&client).await?,
    };
    let messages = json!([{"role": "user", "content": text.trim_start_matches('\u{feff}')}]);
    let body = json!({"model": agent, "messages": messages, "session_id": options.session, "stream": !options.json});
    let response = client.send(client.request(Method::POST, "/v1/chat/completions").json(&body)).await?;
    if options.json { print_json(response).await } else { print_stream(response).await }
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

async fn print_json(response: Response) -> anyhow::Result<()> {
    let session = response.headers().get("x-session-id").and_then(|name| name.to_str().ok()).map(str::to_owned);
    let mut completion: serde_json::Map<String, Value> = response.json().await?;
    completion.insert("session_id".into(), session.into());
    Ok(writeln!(io::stdout(), "{}", Value::Object(completion))?)
}

async fn print_stream(response: Response) -> anyhow::Result<()> {
    let (mut events, mut out) = (SseStream::from_bytes_stream(response.bytes_stream()), io::stdout());
    let on_terminal = out.is_terminal();
    while let Some(Ok(event)) = events.next().await {
        let data = event.data.unwrap_or_default();
        if data == "[DONE]" {
            return Ok(writeln!(out)?);
        }
        let chunk: Value = serde_json::from_str(&data)?;
        if let Some(error) = client::error_in(&chunk) {
            writeln!(out)?;
            return Err(error);
        }
        let text = chunk["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
        // To a terminal, a model's control characters would be commands.
        write!(out, "{}", text.replace(|c: char| on_terminal && c.is_control() && !matches!(c, '\n' | '\t'), ""))?;
        out.flush()?;
    }
    bail!("the connection closed before the answer was complete")
}
