"""Embeddings and OCR over HTTP, with a bounded queue and a time limit. See docs/examples.md.

pip install fastapi uvicorn 'tokenizers<1'
python server.py
"""

import argparse
import asyncio
import dataclasses
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mortar
import numpy as np
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from tokenizers import Tokenizer

MODEL = "hf://Xenova/all-MiniLM-L6-v2"
MOST_BYTES = 20_000_000
MOST_TEXTS = 64
MOST_CHARACTERS = 10_000
MOST_TOKENS = 256
MOST_PIXELS = 40_000_000

# Takes a request's body and its deadline, and gives the answer.
Work = Callable[[bytes, float], Any]


def seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)


class Embedder:
    def __init__(self) -> None:
        # Requests fill the cores, so each run keeps to the thread that asks for it.
        self.session = mortar.Session(f"{MODEL}/onnx/model.onnx", threads=1)
        self.tokenizer = Tokenizer.from_file(str(mortar.fetch(f"{MODEL}/tokenizer.json")))
        self.tokenizer.enable_truncation(MOST_TOKENS)
        self.tokenizer.no_padding()

    def __call__(self, body: bytes, deadline: float) -> Any:
        return {"embeddings": [self.embed(text, deadline) for text in texts_in(body)]}

    def embed(self, text: str, deadline: float) -> Any:
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        outputs = self.session.run(inputs, timeout=seconds_until(deadline))
        vector = outputs["last_hidden_state"][0].mean(axis=0)
        return (vector / np.linalg.norm(vector)).tolist()


def texts_in(body: bytes) -> list[str]:
    try:
        texts = json.loads(body)["texts"]
        if not isinstance(texts, list):
            raise TypeError
        "".join(texts).encode()  # each is text, and none has half of a surrogate pair
    except (ValueError, TypeError, KeyError, RecursionError):
        raise HTTPException(400, 'expected JSON such as {"texts": ["a sentence"]}') from None
    if len(texts) > MOST_TEXTS or any(len(text) > MOST_CHARACTERS for text in texts):
        raise HTTPException(413, f"the limit is {MOST_TEXTS} texts of {MOST_CHARACTERS} characters")
    return texts


class PageReader:
    def __init__(self, models: str) -> None:
        self.reader = mortar.ocr.Reader(models, threads=1, max_pixels=MOST_PIXELS)

    def __call__(self, body: bytes, deadline: float) -> Any:
        try:
            return dataclasses.asdict(self.reader.read(body, timeout=seconds_until(deadline)))
        except (mortar.InvalidDataError, mortar.InvalidArgumentError) as error:
            status = 413 if error.code == "limit_exceeded" else 400
            raise HTTPException(status, str(error)) from None


class Endpoint:
    """Runs `work` on threads of its own, so that large images do not hold up short texts."""

    def __init__(self, work: Work, workers: int, queue: int, timeout: float) -> None:
        self.work, self.timeout = work, timeout
        self.threads = ThreadPoolExecutor(workers)
        self.places = asyncio.Semaphore(workers + queue)

    async def answer(self, request: Request) -> JSONResponse:
        # Before the body is read, so that the queue bounds memory too.
        if self.places.locked():
            raise HTTPException(503, "the queue is full", headers={"Retry-After": "1"})
        await self.places.acquire()
        loop, job = asyncio.get_running_loop(), None
        deadline = time.monotonic() + self.timeout
        try:
            async with asyncio.timeout(self.timeout):
                job = self.threads.submit(self.work, await body_of(request), deadline)
                # A timeout cancels a job that is waiting. One that has begun keeps its place.
                job.add_done_callback(lambda _: loop.call_soon_threadsafe(self.places.release))
                return JSONResponse(await asyncio.wrap_future(job))
        except TimeoutError:  # mortar.TimedOutError is one
            raise HTTPException(504, f"no answer within {self.timeout} s") from None
        finally:
            if job is None:
                self.places.release()


async def body_of(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"the limit is {MOST_BYTES} bytes")
    return bytes(body)


def main() -> None:
    parser = argparse.ArgumentParser(description="Embeddings and OCR over HTTP.")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--ocr-models", default="v6-small", help="a name or a folder")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--queue", type=int, default=16, help="requests that may wait")
    parser.add_argument("--timeout", type=float, default=30, help="seconds, waiting included")
    args = parser.parse_args()

    app = FastAPI(openapi_url=None)
    works: dict[str, Work] = {"/embed": Embedder(), "/ocr": PageReader(args.ocr_models)}
    for path, work in works.items():
        endpoint = Endpoint(work, args.workers, args.queue, args.timeout)
        app.add_api_route(path, endpoint.answer, methods=["POST"])
    uvicorn.run(app, host=args.host, port=args.port)


if __name__ == "__main__":
    main()
