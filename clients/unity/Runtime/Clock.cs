using System;
using System.Diagnostics;

namespace Earshot
{
    /// <summary>Real time in milliseconds, whatever the game's time scale. Nothing here sets a timer: Poll looks.</summary>
    static class Clock
    {
        public const double Never = double.PositiveInfinity;

        public static double Now => Stopwatch.GetTimestamp() * 1000.0 / Stopwatch.Frequency;

        /// <summary>A random wait below a ceiling that doubles with each failure, so that a crowd does not return at once.</summary>
        public static double Backoff(int failures) =>
            new Random(Guid.NewGuid().GetHashCode()).NextDouble() * Math.Min(5000, 250 * Math.Pow(2, failures));
    }
}
