using System;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;

/// <summary>Plays the manual's samples as Unity would. The arguments are a gateway and two players' tokens.</summary>
static class Samples
{
    static void Main(string[] arguments)
    {
        var chat = new Chat { url = arguments[0], token = arguments[1], label = new TMPro.TMP_Text() };
        chat.transform.position = new UnityEngine.Vector3(1.5f, 0, 2);
        Call(chat, "Start");

        var visitor = Inn.Connect(arguments[0], () => Task.Run(() => arguments[2]));
        visitor.MessageReceived += message => { throw new Exception("a handler's own fault"); };
        var visit = Inn.Visit(visitor, Console.WriteLine);

        for (var frame = 0; frame < 6000 && !visit.IsFaulted; frame++)
        {
            Call(chat, "Update");
            visitor.Poll();
            Thread.Sleep(10);
        }
    }

    static void Call(object behaviour, string message) =>
        behaviour.GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(behaviour, null);
}
