// The module that Emscripten makes from ocr/exports.cpp.

export interface OcrModule {
  HEAPU8: Uint8Array<ArrayBuffer>;
  _malloc(size: number): number;
  _free(address: number): void;
  ccall(
    name: string,
    result: null,
    types: ['number'],
    values: [number],
    how: { async: true },
  ): Promise<void>;
}

export default function start(settings: object): Promise<OcrModule>;
