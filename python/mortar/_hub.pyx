"""Downloads. A module of its own, so that only programs that download load libcurl."""

from libcpp.string cimport string

from ._cpp cimport encode, raised

import os

cdef extern from "hub.hpp":
    string fetch_file "mortar::python::fetch" (string, string) except +raised


def fetch(source, sha256):
    return os.fsdecode(fetch_file(encode(source), encode(sha256)))
