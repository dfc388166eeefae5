// Tells pages when to read again.
//
// Events only mark what is shown as stale, and pages read at most once a tick, so the console's work
// does not grow with the traffic. In a flood even the stream is closed for a while: every tick would
// be stale anyway.
import { createStore, useStore } from "../store";
import { BASE, isAnswering } from "./client";

const TICK_MS = 1000;
/** Services, system alerts and relative times change without an event. */
const QUIET_TICKS_MAX = 5;
const FLOOD_EVENTS_PER_TICK = 200;
const FLOOD_TICKS = 10;
const RECONNECT_TICKS = 2;

/** An urgent one follows the person's own change. */
export const refreshes = createStore({ isUrgent: false });
const isConnected = createStore(true);

export const refresh = () => refreshes.set({ isUrgent: true });

export const useIsLive = () => [useStore(isConnected), useStore(isAnswering)].every(Boolean);

/** Returns the function that stops it. */
export function followEvents(): () => void {
  let stream: EventSource | undefined;
  let events = 0;
  let quietTicks = 0;
  let ticksUntilOpen = 0;

  function close(ticks: number) {
    stream?.close();
    stream = undefined;
    ticksUntilOpen = ticks;
  }

  function open() {
    stream = new EventSource(`${BASE}/events`);
    stream.onopen = () => {
      isConnected.set(true);
      events += 1;
    };
    stream.onmessage = () => {
      if (++events > FLOOD_EVENTS_PER_TICK) close(FLOOD_TICKS);
    };
    // A browser gives up for good on an HTTP error, such as a proxy's during a restart.
    stream.onerror = () => {
      isConnected.set(false);
      close(RECONNECT_TICKS);
    };
  }

  function tick() {
    // A browser has few connections to a host, which hidden tabs must not use up.
    if (document.hidden) return close(0);
    const isFlooded = !stream && isConnected.get();
    if (events > 0 || isFlooded || ++quietTicks >= QUIET_TICKS_MAX) {
      events = quietTicks = 0;
      refreshes.set({ isUrgent: false });
    }
    if (!stream && --ticksUntilOpen <= 0) open();
  }

  open();
  const timer = setInterval(tick, TICK_MS);
  return () => {
    clearInterval(timer);
    close(0);
  };
}
