import WebSocket from 'ws';
import type { Socket } from './socket.ts';

export function openNodeSocket(url: string): Socket {
  return new WebSocket(url);
}
