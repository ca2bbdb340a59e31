"""A streamed turn and a plain one after it, with the official OpenAI client: URL TOKEN MESSAGE."""

import json
import sys

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam


def main(url: str, token: str, message: str) -> None:
    client = OpenAI(base_url=f"{url}/v1", api_key=token)
    model = client.models.list().data[0].id
    messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": message}]
    raw = client.chat.completions.with_raw_response.create(
        model=model, messages=messages, stream=True, stream_options={"include_usage": True}
    )
    *chunks, last = raw.parse()
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

    messages += [{"role": "assistant", "content": text}, {"role": "user", "content": "Thanks"}]
    follow_up = client.chat.completions.with_raw_response.create(model=model, messages=messages)
    report = {
        "text": text,
        "finish_reason": chunks[-1].choices[0].finish_reason,
        "tool_calls": any(chunk.choices[0].delta.tool_calls for chunk in chunks),
        "total_tokens": last.usage and last.usage.total_tokens,
        "follow_up": follow_up.parse().choices[0].message.content,
        "sessions": [raw.headers["x-session-id"], follow_up.headers["x-session-id"]],
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
