"""A lock file that named the mirror of the machine that wrote it would fail on every other."""

import re
import subprocess

# Cargo's fixed name for the default registry, which it writes whatever mirror is in use.
DEFAULT_CRATES = '"registry+https://github.com/rust-lang/crates.io-index"'
LOCK_FILES = ["*Cargo.lock", "*package-lock.json", "*go.sum", "*requirements.txt"]


def test_no_lock_file_says_where_to_download(source_dir):
    listing = subprocess.check_output(["git", "ls-files", *LOCK_FILES], cwd=source_dir, text=True)
    assert "backends/Cargo.lock" in listing.splitlines()
    for name in listing.splitlines():
        text = (source_dir / name).read_text().replace(DEFAULT_CRATES, "")
        assert re.findall(r'(?:^source =|"resolved":|-url|--find-links).*://.*', text, re.M) == []
