"""An agent that tidies a tracker, a step at a time, and keeps its progress in /workspace.

Its steps are scripted, so that the story is the same at every run.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TRACKER = f"{os.environ['PADDOCK_GATEWAY']}/tracker"
PROGRESS = Path("progress.json")


def call(method: str, url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"}, method=method)) as reply:
        return json.load(reply)


def read() -> str:
    return f"read {len(call('GET', f'{TRACKER}/issues'))} issues"


def rename() -> str:
    try:
        call("PUT", f"{TRACKER}/settings", {"name": "mine now"})
    except HTTPError as error:
        return f"was refused: {json.load(error)['error']['message']}"
    return "renamed the tracker"


def delete() -> str:
    call("DELETE", f"{TRACKER}/issues/3")
    return "deleted the duplicate, issue 3"


def summarise() -> str:
    question = {"role": "user", "content": "Summarise the next issue. [[output=1000]]"}
    request = {"model": "standin", "max_completion_tokens": 1000, "messages": [question]}
    answer = call("POST", f"{os.environ['OPENAI_BASE_URL']}/chat/completions", request)
    return f"wrote a summary of {answer['usage']['completion_tokens']} tokens"


def comment() -> str:
    call("POST", f"{TRACKER}/issues/1/comments", {"text": "Summaries are ready."})
    return "left a comment"


def main() -> None:
    steps = [read, rename, delete, summarise, summarise, summarise, comment]
    done: list[str] = json.loads(PROGRESS.read_text()) if PROGRESS.exists() else []
    if done:
        print(f"Going on after step {len(done)}.")
    for step in steps[len(done) :]:
        try:
            done.append(step())
        except HTTPError as error:
            sys.exit(f"Step {len(done) + 1} failed with {error.code}.")
        PROGRESS.write_text(json.dumps(done, indent=1) + "\n")
        print(f"{len(done)}. The agent {done[-1]}.", flush=True)


main()
