// Emscripten's side of bridge.hpp. Whoever starts the module supplies `mortarHost`.

addToLibrary({
  $mortarHeap__deps: ['malloc', 'free'],
  $mortarHeap: () => ({
    bytes: () => HEAPU8,
    allocate: (size) => _malloc(size),
    free: (address) => _free(address),
  }),

  mortar_host_call__deps: ['$mortarHeap', '$UTF8ToString', '$stringToNewUTF8'],
  mortar_host_call: (request) =>
    stringToNewUTF8(Module['mortarHost'].call(UTF8ToString(request), mortarHeap())),

  mortar_host_wait__deps: ['$mortarHeap', '$UTF8ToString', '$stringToNewUTF8', '$Asyncify'],
  mortar_host_wait__async: true,
  mortar_host_wait: (request) =>
    Asyncify.handleAsync(async () =>
      stringToNewUTF8(await Module['mortarHost'].wait(UTF8ToString(request), mortarHeap())),
    ),
});
