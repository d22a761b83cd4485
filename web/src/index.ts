export { clearCache } from './download.js';
export { type ErrorCode, MortarError } from './errors.js';
export { decodeImage } from './ocr/pixels.js';
export { Reader } from './ocr/reader.js';
export type * from './ocr/types.js';
