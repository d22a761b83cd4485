// Emscripten does not end a program whose `main` returns after it has waited for anything.
Module['postRun'] = () => {
  if (Asyncify.currData) Asyncify.whenDone().then(exitJS).catch(handleException);
};
