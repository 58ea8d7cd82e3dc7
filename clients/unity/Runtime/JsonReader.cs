using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Earshot
{
    /// <summary>Unity's JsonUtility cannot read mixed arrays or maps, and .NET Standard has no JSON reader.</summary>
    sealed class JsonReader
    {
        public const int MaxDepth = 64;

        readonly string text;
        int at;

        JsonReader(string text)
        {
            this.text = text;
        }

        public static Json Read(string text)
        {
            var reader = new JsonReader(text);
            var value = reader.ReadValue(0);
            reader.SkipSpace();
            if (reader.at < text.Length) throw reader.Expected("the end");
            return value;
        }

        Json ReadValue(int depth)
        {
            if (depth > MaxDepth) throw Expected("less nesting");
            if (Take('"')) return ReadString();
            if (Take('[')) return ReadArray(depth + 1);
            if (Take('{')) return ReadObject(depth + 1);
            if (TakeWord("null")) return Json.Null;
            if (TakeWord("true")) return true;
            if (TakeWord("false")) return false;
            return ReadNumber();
        }

        Json ReadArray(int depth)
        {
            var items = new List<Json>();
            if (Take(']')) return new Json(items);
            do items.Add(ReadValue(depth));
            while (Take(','));
            Require(']');
            return new Json(items);
        }

        Json ReadObject(int depth)
        {
            var fields = new Json();
            if (Take('}')) return fields;
            do
            {
                Require('"');
                var name = ReadString();
                Require(':');
                fields[name] = ReadValue(depth);
            } while (Take(','));
            Require('}');
            return fields;
        }

        string ReadString()
        {
            StringBuilder unescaped = null;
            for (var start = at; at < text.Length;)
            {
                var next = text[at++];
                if (next != '"' && next != '\\') continue;
                if (next == '"' && unescaped == null) return text.Substring(start, at - 1 - start);
                unescaped = (unescaped ?? new StringBuilder()).Append(text, start, at - 1 - start);
                if (next == '"') return unescaped.ToString();
                unescaped.Append(ReadEscape());
                start = at;
            }
            throw Expected("a closing quote");
        }

        char ReadEscape()
        {
            var letter = at < text.Length ? text[at++] : '\0';
            var known = "\"\\/bfnrt".IndexOf(letter);
            if (known >= 0) return "\"\\/\b\f\n\r\t"[known];
            var digits = letter == 'u' && at + 4 <= text.Length ? text.Substring(at, 4) : "";
            if (!ushort.TryParse(digits, NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out var unit))
                throw Expected("an escape");
            at += 4;
            return (char)unit;
        }

        double ReadNumber()
        {
            var start = at;
            while (at < text.Length && "0123456789.-+eE".IndexOf(text[at]) >= 0) at++;
            if (double.TryParse(text.Substring(start, at - start), NumberStyles.Float, CultureInfo.InvariantCulture, out var number))
                return number;
            throw Expected("a value");
        }

        bool Take(char mark)
        {
            SkipSpace();
            if (at == text.Length || text[at] != mark) return false;
            at++;
            return true;
        }

        bool TakeWord(string word)
        {
            if (string.CompareOrdinal(text, at, word, 0, word.Length) != 0) return false;
            at += word.Length;
            return true;
        }

        void Require(char mark)
        {
            if (!Take(mark)) throw Expected(mark.ToString());
        }

        void SkipSpace()
        {
            while (at < text.Length && text[at] <= ' ') at++;
        }

        FormatException Expected(string what) => new FormatException($"not JSON: expected {what} at character {at}");
    }
}
