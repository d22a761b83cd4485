"""The Python examples on real models, against the official package with its cache wired by hand."""

import io
import subprocess
import sys

import numpy as np
import pytest

from bench.models import catalogue, decoders, sessions

pytestmark = pytest.mark.slow

SENTENCE = "The weather is very nice today, so we will go for a walk."


@pytest.fixture
def example(source_dir):
    def run(name, *arguments, code=0):
        command = [sys.executable, source_dir / "examples" / name, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == code, result.stderr
        return (result.stderr if code else result.stdout).strip()

    return run


def stock(model):
    return sessions.load(model.find(), sessions.stock_options())


def step(session, feeds):
    """Returns the last logits, and moves the cache in `feeds` on."""
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, feeds), strict=True))
    logits = outputs.pop("logits")[0, -1]
    feeds |= {
        name.replace("present", "past_key_values"): v
        for name, v in outputs.items()
        if v.size and "present" in name
    }
    return logits


@pytest.fixture(scope="module")
def speech():
    import soundfile

    return soundfile.read(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", SENTENCE])))


def test_whisper_hears_what_stock_does(example, speech, tmp_path):
    import soundfile
    import soxr
    import transformers

    samples, rate = speech
    soundfile.write(tmp_path / "speech.wav", samples, rate)
    name = catalogue.WHISPER_REPOSITORY
    config = transformers.GenerationConfig.from_pretrained(name)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
    sound = soxr.resample(np.float32(samples), rate, 16000)
    features = dict(extractor(sound, sampling_rate=16000, return_tensors="np"))
    decoder, tokens = stock(catalogue.WHISPER_DECODER), []
    feeds = decoders.empty_cache(4, 6, "decoder.", "encoder.")
    feeds["encoder_hidden_states"] = stock(catalogue.WHISPER_ENCODER).run(None, features)[0]
    while config.eos_token_id not in tokens:
        feeds["input_ids"] = np.array([tokens[-1:] or decoders.WHISPER_START])
        feeds["use_cache_branch"] = np.array([bool(tokens)])
        logits = step(decoder, feeds)
        logits[config.suppress_tokens] = -np.inf
        tokens.append(int(logits.argmax()))
    expected = transformers.AutoTokenizer.from_pretrained(name).decode(tokens[:-1]).strip()

    assert "we will go for a walk" in expected
    assert example("transcribe.py", tmp_path / "speech.wav") == expected


def test_whisper_takes_long_stereo_sound_and_the_quantized_model(example, speech, tmp_path):
    import soundfile

    samples, rate = speech
    twice = np.concatenate([samples, np.zeros(30 * rate - len(samples)), samples])
    soundfile.write(tmp_path / "long.wav", np.stack([twice, twice], axis=1), rate, "PCM_24")
    lines = example("transcribe.py", tmp_path / "long.wav", "--quantized").splitlines()
    assert ["we will go for a walk" in line for line in lines] == [True, True]
    assert "cannot read" in example("transcribe.py", __file__, code=1)


def test_smol_continues_a_prompt_as_stock_does(example):
    from tokenizers import Tokenizer

    folder, text = catalogue.SMOL_FLOAT32.find().parent, "The capital of France is"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    session, feeds = stock(catalogue.SMOL_FLOAT32), decoders.empty_cache(30, 3, "")
    new = tokenizer.encode(text).ids
    tokens = list(new)
    for _ in range(24):
        feeds |= {"input_ids": np.array([new]), "attention_mask": np.ones((1, len(tokens)), int)}
        new = [int(step(session, feeds).argmax())]
        tokens += new

    assert (
        example("continue_text.py", folder, text, "--tokens", 24)
        == tokenizer.decode(tokens).strip()
    )


def test_smol_counts_on_in_4_bits(example):
    folder, text = catalogue.SMOL.find().parent, "Monday, Tuesday, Wednesday,"
    assert example("continue_text.py", folder, text, "--tokens", 3) == f"{text} Thursday, Friday"
