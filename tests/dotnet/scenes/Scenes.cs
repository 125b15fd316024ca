// The first argument names a class, whose Play method is run.
using System;
using System.Threading.Tasks;

object? result = Type.GetType($"Scenes.{args[0]}")!.GetMethod("Play")!.Invoke(null, null);
if (result is Task task)
    await task;
