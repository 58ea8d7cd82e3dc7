using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Earshot
{
    static class JsonWriter
    {
        public static string Write(Json json) => Append(new StringBuilder(), json, 0).ToString();

        static StringBuilder Append(StringBuilder text, Json json, int depth)
        {
            if (depth > JsonReader.MaxDepth) throw new FormatException($"JSON is nested more than {JsonReader.MaxDepth} deep");
            var value = json?.Value;
            if (value == null) return text.Append("null");
            if (value is string) return AppendString(text, json.AsString);
            if (value is bool) return text.Append(json.AsBool ? "true" : "false");
            if (value is double) return AppendNumber(text, json.AsNumber);

            var comma = "";
            if (value is List<Json>)
            {
                text.Append('[');
                foreach (var item in json.Items)
                {
                    Append(text.Append(comma), item, depth + 1);
                    comma = ",";
                }
                return text.Append(']');
            }
            text.Append('{');
            foreach (var field in json.Fields)
            {
                Append(AppendString(text.Append(comma), field.Key).Append(':'), field.Value, depth + 1);
                comma = ",";
            }
            return text.Append('}');
        }

        static StringBuilder AppendNumber(StringBuilder text, double number)
        {
            if (double.IsNaN(number) || double.IsInfinity(number)) throw new FormatException("JSON cannot hold NaN or infinity");
            return text.Append(number.ToString("R", CultureInfo.InvariantCulture));
        }

        static StringBuilder AppendString(StringBuilder text, string value)
        {
            text.Append('"');
            foreach (var unit in value)
            {
                if (unit < ' ') text.Append("\\u").Append(((int)unit).ToString("x4", CultureInfo.InvariantCulture));
                else if (unit == '"' || unit == '\\') text.Append('\\').Append(unit);
                else text.Append(unit);
            }
            return text.Append('"');
        }
    }
}
