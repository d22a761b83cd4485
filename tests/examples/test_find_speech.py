import io
import subprocess
import wave

import numpy as np
import onnxruntime
import pytest

RATE = 16000


def say(text):
    with wave.open(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", text]))) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16)
        positions = np.arange(0, len(samples), sound.getframerate() / RATE)
    return np.interp(positions, np.arange(len(samples)), np.int32(samples)).astype(np.int16)


def speech_chunks(model, samples):
    session = onnxruntime.InferenceSession(model)
    padded = np.concatenate([np.zeros(64), samples / 32768], dtype=np.float32)
    state = np.zeros((2, 1, 128), np.float32)
    for start in range(0, len(samples) - 511, 512):
        window = padded[None, start : start + 576]
        probability, state = session.run(
            None, {"input": window, "state": state, "sr": np.array(RATE)}
        )
        if probability.item() > 0.5:
            yield start / RATE, (start + 512) / RATE


def test_finds_two_sentences_where_the_official_package_does(build_dir, assets):
    model = assets / "silero-vad" / "silero_vad.onnx"
    first, second = say("the kettle is on the table"), say("please close the window")
    pause = np.zeros(2 * RATE, np.int16)
    samples = np.concatenate([pause, first, pause, second])
    printed = subprocess.check_output(
        [build_dir / "bin/find_speech", model], input=samples.tobytes()
    ).split()

    assert printed[::2] == [b"start", b"end", b"start", b"end"]
    times = list(map(float, printed[1::2]))
    assert times[::2] == pytest.approx([2, 4 + len(first) / RATE], abs=0.2)
    chunks = np.array(list(speech_chunks(model, samples)))
    halves = np.split(chunks, [np.searchsorted(chunks[:, 0], 3 + len(first) / RATE)])
    expected = [time for half in halves for time in (half.min(), half.max())]
    assert times == pytest.approx(expected, abs=0.01)
