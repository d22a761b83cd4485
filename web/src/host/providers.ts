import type { InferenceSession } from 'onnxruntime-common';

import { messageOf, MortarError } from '../errors.js';
import type { Build } from './runtime-files.js';

export interface Provider {
  name: string;
  options: Record<string, string>;
}

export function buildFor(providerName: string | undefined): Build {
  if (providerName === 'webgl') return 'webgl';
  return providerName === 'webgpu' || providerName === 'webnn' ? 'webgpu' : 'wasm';
}

export function toNative(providers: Provider[]): InferenceSession.ExecutionProviderConfig[] {
  if (providers.length === 0) return ['wasm'];
  return providers.map(({ name, options }) => ({ ...options, name }));
}

interface WebNn {
  createContext(): Promise<unknown>;
}

function lacks(api: string): string {
  return isSecureContext ? `this browser has no ${api}` : `${api} needs a page served over HTTPS`;
}

/** Why the browser cannot offer a provider, found without downloading the runtime for it. */
export async function whyUnavailable(name: string): Promise<string | undefined> {
  switch (name) {
    case 'webgpu':
      if (!('gpu' in navigator)) return lacks('WebGPU');
      if (await navigator.gpu.requestAdapter()) return undefined;
      return 'this browser offers no WebGPU adapter; its GPU is missing, blocked or turned off';
    case 'webnn':
      if (!('ml' in navigator)) return lacks('WebNN');
      return (navigator.ml as WebNn).createContext().then(() => undefined, messageOf);
    case 'webgl':
      return new OffscreenCanvas(1, 1).getContext('webgl2')
        ? undefined
        : 'this browser has no WebGL 2';
    default:
      return `onnxruntime-web has no provider named ${name}`;
  }
}

/** Throws unless the browser has `provider`, and it can join the `earlier` ones in a session. */
export async function requireAvailable(provider: Provider, earlier: Provider[]): Promise<void> {
  const reason = await whyUnavailable(provider.name);
  if (reason) throw new MortarError('provider_failed', reason);
  const other = earlier.find(({ name }) => buildFor(name) !== buildFor(provider.name));
  if (other)
    throw new MortarError('invalid_argument', `it cannot share a session with ${other.name}`);
  if (provider.options.enableGraphCapture === '1') {
    throw new MortarError('invalid_argument', 'Mortar does not capture graphs in the browser');
  }
}
