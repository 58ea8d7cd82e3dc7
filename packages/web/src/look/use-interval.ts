import { useEffect, useState } from 'preact/hooks';

/** Renders the component again and again, for what changes with time or too often to announce. */
export function useInterval(ms: number): void {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
}
