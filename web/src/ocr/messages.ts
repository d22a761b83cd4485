// What the page and the OCR worker say to each other.

import type { Failure } from '../errors.js';
import type { FileSource } from '../sources.js';
import type { LoadOptions, Page, Progress, Stage } from './types.js';

export const roles = {
  detect: 'detector',
  classify: 'classifier',
  recognise: 'recogniser',
} as const;
export type Role = (typeof roles)[Stage];

export interface LoadRequest {
  type: 'load';
  models: Partial<Record<Role, { model: FileSource; config?: FileSource }>>;
  dictionary?: FileSource;
  runtime: string;
  cache: boolean;
  settings: Omit<LoadOptions, 'models' | 'runtime' | 'cache' | 'onProgress' | 'signal'>;
}

export type Picture = Blob | ImageBitmap | ImageData;

export interface RecogniseRequest {
  type: 'recognise';
  image: Picture;
  allowedCharacters?: string;
  wantsStages: boolean;
}

export type Request = LoadRequest | RecogniseRequest;
export type ToWorker = { id: number } & (Request | { type: 'cancel' });

export type Update =
  { type: 'progress'; progress: Progress } | { type: 'stage'; stage: Stage; page: Page };
export type Reply =
  Update | { type: 'result'; value: unknown } | { type: 'failure'; failure: Failure };
export type FromWorker = { id: number } & Reply;
