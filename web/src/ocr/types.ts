import type { Source } from '../sources.js';

export type { Source };

/** An ONNX model, alone or with its `inference.yml`. */
export type ModelSource = Source | { model: Source; config?: Source };

export interface Models {
  /** Needed unless its stage is off, as is the recogniser. */
  detector?: ModelSource;
  /** Optional. Without it the recogniser tries doubtful lines both ways up, which is slower. */
  classifier?: ModelSource;
  recogniser?: ModelSource;
  /** Default: the one in the recogniser's config, or else in its metadata. */
  dictionary?: Source;
}

export type Stage = 'detect' | 'classify' | 'recognise';

export type ProviderName = 'wasm' | 'webgpu' | 'webgl' | 'webnn';

/** A name, or one with options, as in "webnn:deviceType=npu". */
export type Provider = ProviderName | `${ProviderName}:${string}`;

/** Bytes over all the files of a load, cached ones included. */
export interface Progress {
  received: number;
  /** 0 while the size of any file is unknown. */
  total: number;
}

export interface LoadOptions {
  models: Models;
  /** By priority. WASM takes the nodes that they leave. Default: WASM alone. */
  providers?: Provider[];
  /** A provider that fails is skipped and listed in the reports, rather than being an error. */
  fallback?: boolean;
  /** A provider also fails if it would leave any node to WASM. */
  strict?: boolean;
  /** The URL of onnxruntime-web's folder or script. Default: the copy in this package. */
  runtime?: string | URL;
  /** More than 1 needs a cross-origin isolated page. Default: up to 4 on such a page. */
  threads?: number;
  /** Keeps models from URLs in the browser's cache storage; false drops them. Default: true. */
  cache?: boolean;
  /** If it throws, the load ends and rejects with that. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;

  /** All are on by default. The model of a stage that is off is not fetched. */
  stages?: Partial<Record<Stage, boolean>>;
  /** A threshold left unset comes from the model's config. */
  detector?: {
    /** The probability from which a pixel is text, 0 to 1. */
    pixelThreshold?: number;
    /** The mean probability that a line's pixels need, 0 to 1. */
    boxThreshold?: number;
    /** How far a box grows, 0 to 10. */
    unclipRatio?: number;
    /** Resizes the image by this factor, up to 8. Default: fitted to the size of the text. */
    scale?: number;
    /** Shrinks the image so that no side is longer. */
    maxSide?: number;
  };
  classifier?: {
    /** The probability from which a line counts as upside down, 0 to 1. */
    threshold?: number;
  };
  recogniser?: {
    /** Lines with a lower score are dropped, 0 to 1. */
    minScore?: number;
    /** The evidence from which a space that the model left out is put in, 0 to 1. */
    spaceThreshold?: number;
    /** Lines in one run of the model. */
    batchSize?: number;
  };
  /** Reads columns of prose one after the other. Default: true. */
  columns?: boolean;
}

/** An image file's contents, or anything that `createImageBitmap` takes. */
export type ImageSource = ArrayBuffer | Uint8Array | ImageBitmapSource;

export interface RecogniseOptions {
  /** The only characters to return, besides spaces. */
  allowedCharacters?: string;
  /** Called after each stage that is in use, with the page so far. If it throws, the call ends. */
  onStage?: (stage: Stage, page: Page) => void;
  signal?: AbortSignal;
}

/** In pixels from the image's top-left corner. */
export type Point = [x: number, y: number];

/** The text's own top-left, top-right, bottom-right and bottom-left corners. */
export type Box = [Point, Point, Point, Point];

export interface Word {
  text: string;
  /** 0 to 1. */
  score: number;
  box: Box;
}

export interface Line extends Word {
  words: Word[];
}

export interface Page {
  width: number;
  height: number;
  /** How far the text is turned clockwise: 0, 90, 180 or 270. */
  angle: number;
  /** In reading order. */
  lines: Line[];
  /** One row of the page on each line, with a tab between the cells of a row. */
  text: string;
  /** The time spent inside the models. */
  modelSeconds: number;
}

/** A provider that was asked for and is not in use. */
export interface Fallback {
  provider: string;
  /** When it failed, such as "registration" or "model load". */
  stage: string;
  reason: string;
}

/** Where one stage's model runs. */
export interface Report {
  stage: Stage;
  /** Such as "onnxruntime-web 1.31.1". */
  runtime: string;
  /** Those in effect, by priority. The last is "wasm". */
  providers: ProviderName[];
  /** How many of the model's nodes each provider runs. Empty if WASM is alone. */
  nodes: Partial<Record<ProviderName, number>>;
  fallbacks: Fallback[];
}
