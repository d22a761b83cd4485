"""Sessions and bindings: everything on the path of a run."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from cython.operator cimport dereference
from libcpp.map cimport map
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.string_view cimport string_view

from . cimport _cpp as cpp
from ._cpp cimport raised
from ._settings cimport describe_metadata, describe_report, describe_values, fill_options, to_pairs
from ._values cimport Tensor, feed_plain, from_value, to_array, to_value, wrap

import _signal  # signal.getsignal() takes as long as a small run
import contextlib
import os
import threading

from . import _coerce, _devices, _paths, _tables
from ._errors import Error, InvalidArgumentError, InvalidDataError, UnsupportedError

cdef extern from "loop.hpp" namespace "mortar::python":
    cppclass LoopOptions "mortar::LoopOptions":
        map[string, string] pairs
        cpp.NamedValues start
        long long capacity

    cppclass NativeLoop "mortar::Loop":
        NativeLoop(const cpp.Session&, const LoopOptions&) except +raised
        void reset()
        cpp.NamedValues state() except +raised

    cpp.NamedValues run_loop(NativeLoop&, const cpp.Feed&, cpp.RunOptions&) except +raised
    unique_ptr[NativeLoop] copy_loop(const NativeLoop&) except +raised


def fork_count():
    return cpp.fork_count()


@cython.final
cdef class Stop:
    """Ends the runs that were given it, from any thread. They raise CancelledError."""

    def request(self):
        self.source.request_stop()

    @property
    def requested(self):
        return self.source.stop_requested()


cdef inline string_view view_name(object name) except *:
    """Valid while `name` lives."""
    cdef Py_ssize_t length
    if not isinstance(name, str) or len(<str>name) == 0:
        raise TypeError(f"the name of an input or output is a str, not empty; got {name!r}")
    cdef const char* text = PyUnicode_AsUTF8AndSize(name, &length)
    return string_view(text, length)


cdef int feed_converted(cpp.Feed& feed, string_view name, object source, object info) except -1:
    cdef cpp.Value value
    if info is not None:  # the core explains a wrong name
        if _tables.is_frame(source):
            source = _tables.as_feed(source, [info])[info.name]
        to_value(source, info, value)
    feed.add_value(name, value)
    return 0


cdef int choose_outputs(cpp.RunOptions& options, object names) except -1:
    if isinstance(names, str):
        raise TypeError(f"the outputs are a list of names; write [{names!r}]")
    for name in names:
        text = view_name(name)
        options.outputs.push_back(string(text.data(), text.size()))
    return 0


cdef int limit(cpp.RunOptions& options, object timeout, Stop stop) except -1:
    if timeout is not None:
        if not timeout >= 0:
            raise InvalidArgumentError(f"the timeout is {timeout}; expected 0 or more seconds")
        cpp.set_timeout(options, timeout)
    if stop is not None:
        options.stop = stop.source.get_token()
    return 0


cdef list to_list(const cpp.NamedValues& values):
    return [from_value(cpp.entry(values, index).value) for index in range(values.size())]


cdef dict to_dict(const cpp.NamedValues& values):
    return {
        cpp.to_str(cpp.entry(values, index).name): from_value(cpp.entry(values, index).value)
        for index in range(values.size())
    }


cdef class Model:
    """A loaded model, with the recipe that loads it again in another process."""

    cdef unique_ptr[cpp.Session] native
    cdef unsigned forks_at_load
    cdef dict input_named
    cdef object file_at_load
    cdef readonly object _source, _settings
    cdef tuple input_infos, output_infos, initializer_infos
    cdef object load_report

    def _load(self, source, settings):
        cdef cpp.SessionOptions options
        cdef unique_ptr[cpp.Session] loaded
        fill_options(options, settings)
        if isinstance(source, bytes):
            loaded = cpp.open_bytes(source, options)
        else:
            path = _paths.local_file(source)
            file = _paths.file_version(path)
            if self.file_at_load is not None and file != self.file_at_load:
                raise InvalidDataError(
                    f"{path} has changed since this session was loaded, so a forked process "
                    "cannot load it again; make a new session"
                )
            loaded = cpp.open_file(os.fsencode(path), options)
            self.file_at_load = file
        # Other threads may run during these, and must not find a session without its description.
        inputs = describe_values(loaded.get().inputs())
        outputs = describe_values(loaded.get().outputs())
        initializers = describe_values(loaded.get().overridable_initializers())
        input_named = {info.name: info for info in inputs + initializers}
        report = describe_report(loaded.get().report())
        if self.native and self.forks_at_load == cpp.fork_count():
            return  # another thread was quicker, and may be running its session
        self.native.swap(loaded)
        self.forks_at_load = cpp.fork_count()
        self.input_infos, self.output_infos, self.initializer_infos = inputs, outputs, initializers
        self.input_named, self.load_report = input_named, report
        settings.save_optimized = ""  # or every worker that loads it again would write that file
        self._source, self._settings = source, settings

    def _load_or_defer(self, source, settings):
        """A worker that fails while it unpickles loses its task, so the first use raises."""
        self._source, self._settings = source, settings
        with contextlib.suppress(Error):
            self._load(source, settings)

    cdef int require_loaded(self) except -1:
        if not self.native and self._source is not None:
            self._load(self._source, self._settings)
        if not self.native:
            raise InvalidArgumentError("the session has no model: its __init__ did not run")
        return 0

    cdef cpp.Session* session(self) except NULL:
        self.require_loaded()
        if self.forks_at_load != cpp.fork_count():
            if self._settings.survives_fork(self.load_report):
                self.forks_at_load = cpp.fork_count()
            else:
                self._load(self._source, self._settings)
        return self.native.get()

    cdef dict as_feed(self, inputs):
        if _tables.is_frame(inputs):
            return _tables.as_feed(inputs, self.input_infos)
        return _coerce.as_feed(inputs)

    cdef int fill_feed(self, cpp.Feed& feed, inputs) except -1:
        cdef dict named = inputs if type(inputs) is dict else self.as_feed(inputs)
        feed.reserve(len(named))
        for name, source in named.items():
            feed.keep(name)
            text = view_name(name)
            if not feed_plain(feed, text, source):
                feed_converted(feed, text, source, self.input_named.get(name))
        return 0

    cdef int run_named(self, inputs, cpp.RunOptions& options, cpp.NamedValues& outputs) except -1:
        cdef cpp.Session* session = self.session()
        cdef cpp.Feed feed
        self.fill_feed(feed, inputs)
        cpp.run(dereference(session), feed, options, outputs)
        return 0

    cdef cpp.Device find_device(self, name) except *:
        return self.session().devices()[_devices.device_index(name, self.devices)]

    @property
    def inputs(self):
        self.require_loaded()
        return self.input_infos

    @property
    def outputs(self):
        self.require_loaded()
        return self.output_infos

    @property
    def overridable_initializers(self):
        self.require_loaded()
        return self.initializer_infos

    @property
    def report(self):
        self.require_loaded()
        return self.load_report

    @property
    def metadata(self):
        return describe_metadata(self.session().metadata())

    @property
    def devices(self):
        """The memory that the providers in effect can use. The CPU's is last."""
        return [cpp.to_str(cpp.device_name(device)) for device in self.session().devices()]

    def end_profiling(self):
        """Stops profiling and returns the file written, in Chrome's trace format."""
        return os.fsdecode(self.session().end_profiling().native())


cdef class Runner(Model):
    def run(self, inputs, outputs=None, *, timeout=None, Stop stop=None, bint release_memory=False):
        """Runs the model on a dict or a data frame. Returns a dict of all or the named outputs."""
        cdef cpp.RunOptions options
        cdef cpp.NamedValues results
        if outputs is not None:
            choose_outputs(options, outputs)
        limit(options, timeout, stop)
        options.release_memory = release_memory
        self.run_named(inputs, options, results)
        return to_dict(results)

    def __call__(self, *inputs):
        """Takes the inputs in the model's order. Returns its only output, or a tuple of them."""
        cdef cpp.Session* session = self.session()
        cdef cpp.Feed feed
        cdef string_view by_position
        cdef cpp.RunOptions options
        cdef cpp.NamedValues results
        cdef size_t index, count = len(inputs)
        if count > session.inputs().size():
            raise InvalidArgumentError(f"got {count} inputs; the model has {len(self.inputs)}")
        if count == 1 and session.inputs().size() > 1 and _tables.is_frame(inputs[0]):
            named = self.as_feed(inputs[0])
            inputs = tuple([named.get(info.name) for info in self.input_infos])
            count = len(inputs)
        feed.reserve(count)
        for index in range(count):
            if not feed_plain(feed, by_position, inputs[index]):
                feed_converted(feed, by_position, inputs[index], self.input_infos[index])
        cpp.run(dereference(session), feed, options, results)
        if results.size() == 1:
            return from_value(cpp.entry(results, 0).value)
        return tuple(to_list(results))

    def upload(self, source, device):
        """A copy of an array on one of `devices`."""
        cdef Tensor tensor = Tensor(source)
        cdef cpp.Device target = self.find_device(device)
        return wrap(cpp.upload(dereference(self.session()), tensor.native, target))

    def download(self, Tensor tensor not None):
        """A copy of a tensor in ordinary memory."""
        return to_array(cpp.download(dereference(self.session()), tensor.native))


cdef class OfficialRunner(Model):
    cdef object replaced

    def _exchange(self, OfficialRunner other not None):
        """Takes the other's model, and keeps its own alive, since a thread may be running it."""
        self.native.swap(other.native)
        other.replaced, self.replaced = self.replaced, other
        self.forks_at_load, self.file_at_load = other.forks_at_load, other.file_at_load
        self.input_infos, self.output_infos = other.input_infos, other.output_infos
        self.initializer_infos, self.input_named = other.initializer_infos, other.input_named
        self.load_report = other.load_report
        self._source, self._settings = other._source, other._settings

    def run(self, output_names, input_feed, run_options=None):
        """Returns a list of the named outputs, or of all if `output_names` is None."""
        cdef cpp.RunOptions options
        cdef cpp.NamedValues results
        if output_names is not None:
            choose_outputs(options, output_names)
        if run_options is not None:
            stop, tag, config = self._read_run_options(run_options)
            limit(options, None, stop)
            options.tag = cpp.encode(tag)
            options.config = to_pairs(config)
        self.run_named(input_feed, options, results)
        return to_list(results)


@cython.final
cdef class _Turns:
    """A lock of the interpreter's, since one of the core's would be waited for with that held."""

    cdef object lock
    cdef unsigned forks_seen
    cdef str owner

    def __cinit__(self, str owner):
        self.lock = threading.RLock()
        self.forks_seen = cpp.fork_count()
        self.owner = owner

    cdef object take(self):
        if self.forks_seen != cpp.fork_count():
            if not self.lock.acquire(blocking=False):
                raise UnsupportedError(
                    f"another thread was using this {self.owner} when the process forked; "
                    "make a new one"
                )
            self.lock.release()
            self.forks_seen = cpp.fork_count()
        return self.lock


@cython.final
cdef class Binding:
    """Inputs and outputs that stay bound across runs, so that data can stay on a device."""

    cdef unique_ptr[cpp.Binding] native
    cdef Model model
    cdef _Turns turns
    cdef set written_in_place

    def __cinit__(self, Model session not None):
        self.native.reset(new cpp.Binding(dereference(session.session())))
        self.model = session
        self.turns = _Turns("binding")
        self.written_in_place = set()

    def bind_input(self, name, value):
        """A host array may be copied to the device now, so bind it again after changing it."""
        cdef cpp.Value converted
        to_value(value, self.model.input_named.get(name), converted)
        with self.turns.take():
            self.native.get().bind_input(cpp.encode(name), converted)

    def bind_output(self, name, target="cpu"):
        """Each run overwrites `target`, or makes a new tensor if `target` names a device."""
        if isinstance(target, Tensor) and (<Tensor>target).array is not None:
            target = (<Tensor>target).array
        if not isinstance(target, (str, Tensor)):
            target = Tensor(_coerce.as_buffer(name, target))
        with self.turns.take():
            if isinstance(target, str):
                self.native.get().bind_output(cpp.encode(name), self.model.find_device(target))
                self.written_in_place.discard(name)
            else:
                self.native.get().bind_output(cpp.encode(name), (<Tensor>target).native)
                self.written_in_place.add(name)

    def clear(self):
        """Unbinds every input and output."""
        self._clear(True, True)

    def _clear(self, inputs, outputs):
        with self.turns.take():
            if inputs:
                self.native.get().clear_inputs()
            if outputs:
                self.native.get().clear_outputs()
                self.written_in_place.clear()

    def _synchronize(self, inputs):
        with self.turns.take():
            if inputs:
                self.native.get().synchronize_inputs()
            else:
                self.native.get().synchronize_outputs()

    def run(self, *, timeout=None, Stop stop=None):
        """Returns the bound outputs, in the order that they were first bound."""
        cdef cpp.RunOptions options
        limit(options, timeout, stop)
        return self.run_with(options)

    def _run_tagged(self, Stop stop, tag, config):
        cdef cpp.RunOptions options
        limit(options, None, stop)
        options.tag = cpp.encode(tag)
        options.config = to_pairs(config)
        return self.run_with(options)

    cdef dict run_with(self, cpp.RunOptions& options):
        with self.turns.take():
            in_place = len(self.written_in_place) > 0
            raises = in_place and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler
            return to_dict(cpp.run_bound(dereference(self.native), options, in_place, raises))


@cython.final
cdef class Loop:
    """Runs a model that has state, and carries that from each run to the next on its device.

    `pairs` maps each output to the input that it feeds; without it, "present…" feeds
    "past_key_values…" or "past…". State starts as zeros, or empty if it has a length, unless
    `start` has a value for that input. With a `capacity`, each cache is one buffer of that length
    which the model writes in place, as GroupQueryAttention can.
    """

    cdef unique_ptr[NativeLoop] native
    cdef Model model
    cdef _Turns turns

    def __init__(self, Model session not None, pairs=None, *, start=None, capacity=0):
        cdef LoopOptions options
        cdef cpp.Value value
        cdef cpp.Session* native_session = session.session()
        if self.native:
            raise InvalidArgumentError("the loop is made already; use reset")
        options.pairs = to_pairs(dict(pairs or ()))
        options.capacity = capacity
        for name, source in dict(start or ()).items():
            value = cpp.Value()
            to_value(source, session.input_named.get(name), value)
            options.start.set(cpp.encode(name), value)
        self.native.reset(new NativeLoop(dereference(native_session), options))
        self.model, self.turns = session, _Turns("loop")

    cdef object take_turn(self):
        if not self.native:
            raise InvalidArgumentError("the loop has no session: its __init__ did not run")
        return self.turns.take()

    def run(self, inputs, outputs=None, *, timeout=None, Stop stop=None):
        """Takes the inputs that are not carried. Returns the outputs that are not, or those named.

        A carried input that is given replaces its state.
        """
        cdef cpp.RunOptions options
        cdef cpp.Feed feed
        if outputs is not None:
            choose_outputs(options, outputs)
        limit(options, timeout, stop)
        with self.take_turn():
            self.model.fill_feed(feed, inputs)
            return to_dict(run_loop(dereference(self.native), feed, options))

    def reset(self):
        """Goes back to the start."""
        with self.take_turn():
            self.native.get().reset()

    def copy(self):
        """A loop that goes on from the same state, on its own."""
        cdef Loop other = Loop.__new__(Loop)
        with self.take_turn():
            other.native = copy_loop(dereference(self.native))
        other.model, other.turns = self.model, _Turns("loop")
        return other

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    @property
    def state(self):
        """What the next run will read, by the input's name, as the loop's own read-only arrays."""
        with self.take_turn():
            values = to_dict(self.native.get().state())
        for value in values.values():
            if hasattr(value, "setflags"):
                value.setflags(write=False)
        return values
