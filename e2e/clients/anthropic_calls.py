"""A plain and a streamed call to the LLM proxy, with the official Anthropic client: URL TOKEN MODEL MESSAGE."""

import json
import sys
from typing import Any

import anthropic
from anthropic.types import Message


def summary(message: Message) -> dict[str, Any]:
    return {
        "text": "".join(block.text for block in message.content if block.type == "text"),
        "calls": [[block.name, block.input] for block in message.content if block.type == "tool_use"],
        "stop_reason": message.stop_reason,
        "tokens": [message.usage.input_tokens, message.usage.output_tokens],
    }


def main(url: str, token: str, model: str, message: str) -> None:
    client = anthropic.Anthropic(base_url=f"{url}/internal/llm-proxy", api_key=token)
    request: dict[str, Any] = {
        "model": model,
        "max_tokens": 100,
        "messages": [{"role": "user", "content": message}],
        "tools": [{"name": "weather", "input_schema": {"type": "object"}}],
    }
    try:
        plain = client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            json.dump([summary(plain), summary(stream.get_final_message())], sys.stdout)
    except anthropic.AuthenticationError as error:
        json.dump(error.status_code, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
