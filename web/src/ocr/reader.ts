import { messageOf, MortarError, refuseRest } from '../errors.js';
import { type FileSource, toFile } from '../sources.js';
import { absolute } from '../urls.js';
import { Connection } from './connection.js';
import { type LoadRequest, type Picture, roles } from './messages.js';
import type {
  ImageSource,
  LoadOptions,
  ModelSource,
  Page,
  RecogniseOptions,
  Report,
  Stage,
} from './types.js';

function toModel(source: ModelSource, role: string): { model: FileSource; config?: FileSource } {
  if (typeof source !== 'object' || !('model' in source)) return { model: toFile(source, role) };
  const { model, config, ...rest } = source;
  refuseRest(rest, `models.${role}.`);
  return {
    model: toFile(model, role),
    config: config ? toFile(config, `${role}'s config`) : undefined,
  };
}

function toRequest(options: Partial<Omit<LoadOptions, 'onProgress' | 'signal'>>): LoadRequest {
  const { models = {}, runtime, cache = true, ...settings } = options;
  const { detector, classifier, recogniser, dictionary, ...rest } = models;
  refuseRest(rest, 'models.');
  const request: LoadRequest = {
    type: 'load',
    models: {},
    runtime: runtime ? absolute(runtime) : '',
    cache,
    settings,
  };
  for (const [stage, role] of Object.entries(roles)) {
    if (settings.stages?.[stage as Stage] === false) continue;
    const source = { detector, classifier, recogniser }[role];
    if (source) request.models[role] = toModel(source, role);
    else if (role !== 'classifier')
      throw new MortarError('invalid_argument', `models.${role} is missing`);
  }
  if (request.models.recogniser && dictionary)
    request.dictionary = toFile(dictionary, 'dictionary');
  return request;
}

/** The image in a form that a worker can be sent. */
async function toPicture(image: ImageSource): Promise<Picture> {
  if (image instanceof Blob || image instanceof ImageData) return image;
  if (image instanceof ArrayBuffer || image instanceof Uint8Array)
    return new Blob([image as BlobPart]);
  try {
    return await createImageBitmap(image);
  } catch (error) {
    const expected = 'a Blob, bytes, ImageData, or a loaded image, canvas or video';
    throw new MortarError('invalid_argument', `the image must be ${expected}: ${messageOf(error)}`);
  }
}

/** Reads text from images, in a worker of its own. */
export class Reader {
  /** Fetches the runtime and the models, and prepares them. */
  static async load(options: LoadOptions): Promise<Reader> {
    const { onProgress, signal, ...rest } = { ...options };
    const request = toRequest(rest);
    const connection = new Connection();
    try {
      const reports = await connection.ask(
        request,
        (update) => {
          if (update.type === 'progress') onProgress?.(update.progress);
        },
        signal,
      );
      return new Reader(connection, reports as Report[]);
    } catch (error) {
      connection.close(new MortarError('cancelled', 'the load failed'));
      throw error;
    }
  }

  private constructor(
    private readonly connection: Connection,
    /** Where each model runs, and which providers were skipped. */
    readonly reports: readonly Report[],
  ) {}

  /** Calls made at once take turns. A failure leaves the reader usable, unless it crashed. */
  async recognise(image: ImageSource, options: RecogniseOptions = {}): Promise<Page> {
    const { allowedCharacters, onStage, signal, ...rest } = options;
    refuseRest(rest);
    const picture = await toPicture(image);
    try {
      const page = await this.connection.ask(
        { type: 'recognise', image: picture, allowedCharacters, wantsStages: Boolean(onStage) },
        (update) => {
          if (update.type === 'stage') onStage?.(update.stage, update.page);
        },
        signal,
      );
      return page as Page;
    } finally {
      if (picture instanceof ImageBitmap) picture.close();
    }
  }

  /** Frees all of the reader's memory. Calls that are under way reject with `cancelled`. */
  dispose(): void {
    this.connection.close(new MortarError('cancelled', 'the reader was disposed'));
  }
}
