// A browser gives one error for every file that it cannot decode, so the first bytes must tell.

type Formats = Record<string, RegExp>;

const inEveryBrowser: Formats = {
  PNG: /^\x89PNG/,
  JPEG: /^\xff\xd8\xff/,
  GIF: /^GIF8[79]a/,
  WebP: /^RIFF.{4}WEBP/s,
  BMP: /^BM.{4}\0{4}/s,
};

const notInEveryBrowser: Formats = {
  PDF: /%PDF-\d/,
  TIFF: /^(II[*+]\0|MM\0[*+])/,
  AVIF: /^.{4}ftyp.{0,24}avi[fs]/s,
  HEIC: /^.{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)/s,
  'JPEG 2000': /^(.{4}jP {2}|\xffO\xffQ)/s,
  PNM: /^P[1-6]\s/,
  SVG: /^\s*(<[?!][^>]*>\s*)*<svg\b/,
};

export async function whyUndecodable(file: Blob): Promise<string> {
  const bytes = await file
    .slice(0, 1024)
    .arrayBuffer()
    .catch(() => undefined);
  if (!bytes) return 'the file cannot be opened; it is a folder, or it has been moved';
  if (bytes.byteLength === 0) return 'the image file is empty';
  const start = String.fromCharCode(...new Uint8Array(bytes));
  const among = (formats: Formats) =>
    Object.entries(formats).find(([, signature]) => signature.test(start))?.[0];

  const usual = among(inEveryBrowser);
  if (usual) return `the ${usual} file is damaged, or is too large for this browser`;
  const other = among(notInEveryBrowser);
  if (other) return `this browser cannot decode ${other} files; convert it to PNG or JPEG first`;
  return 'the file is not an image that this browser knows; JPEG, PNG, WebP and BMP work in all';
}
