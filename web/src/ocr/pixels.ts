import { MortarError } from '../errors.js';
import { whyUndecodable } from './formats.js';
import type { Picture } from './messages.js';

// Beyond these, browsers give a blank canvas rather than an error.
const maxPixels = 100_000_000;
const maxSide = 32_767;

function checkSize({ width, height }: ImageBitmap | ImageData): void {
  if (width * height <= maxPixels && Math.max(width, height) <= maxSide) return;
  throw new MortarError(
    'limit_exceeded',
    `the image is ${width}x${height}; the limit is ${maxPixels} pixels, and ${maxSide} on a side`,
  );
}

/** An image file as a reader sees it. A file that a reader would refuse fails here in the same way. */
export async function decodeImage(file: Blob): Promise<ImageBitmap> {
  let bitmap: ImageBitmap;
  try {
    // Native Mortar applies no colour profile either.
    bitmap = await createImageBitmap(file, { colorSpaceConversion: 'none' });
  } catch {
    throw new MortarError('invalid_data', await whyUndecodable(file));
  }
  try {
    checkSize(bitmap);
  } catch (error) {
    bitmap.close();
    throw error;
  }
  return bitmap;
}

/** RGBA pixels as a viewer shows them, EXIF orientation applied. */
export async function toPixels(picture: Picture): Promise<ImageData> {
  if (picture instanceof ImageData) {
    checkSize(picture);
    return picture;
  }
  const bitmap = picture instanceof Blob ? await decodeImage(picture) : picture;
  try {
    checkSize(bitmap);
    const { width, height } = bitmap;
    const canvas = new OffscreenCanvas(width, height);
    const context = canvas.getContext('2d', { willReadFrequently: true });
    if (!context) throw new MortarError('limit_exceeded', `no canvas can hold ${width}x${height}`);
    context.drawImage(bitmap, 0, 0);
    const pixels = context.getImageData(0, 0, width, height);
    canvas.width = 0; // frees its memory now, rather than at some later collection
    return pixels;
  } finally {
    bitmap.close();
  }
}
