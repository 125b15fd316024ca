"""The Java stack behind each line."""
from languages import Stacks, on_each

on_each_java = on_each("java", "TRACETUI_JAVAS")

SHOP = """package com.shop;

import java.io.*;
import static java.nio.charset.StandardCharsets.UTF_8;
import java.nio.file.*;
import java.util.logging.*;

public class Shop {
    static void say(String text) {
        System.out.println(text);
    }

    static void deep(int depth) {
        if (depth == 0) say("deep"); else deep(depth - 1);
    }

    static void log() throws Exception {
        Logger logger = Logger.getLogger("shop");
        Handler handler = new FileHandler("shop.log");
        handler.setFormatter(new Formatter() {
            public String format(LogRecord record) { return record.getMessage() + "\\n"; }
        });
        logger.setUseParentHandlers(false);
        logger.addHandler(handler);
        logger.info("logged");
        Files.writeString(Path.of("nio.log"), "through a channel\\n");
    }

    public static void main(String[] words) throws Exception {
        say("plain");
        System.err.printf("%s %d%n", "error", 1);
        Thread thread = new Thread(() -> say("in a thread"));
        thread.start();
        thread.join();
        new FileOutputStream(FileDescriptor.out).getChannel().write(UTF_8.encode("nio\\n"));
        deep(400);
        log();
        try { new FileInputStream("missing.properties"); } catch (IOException expected) { }
        new ProcessBuilder("echo", "child").inheritIO().start().waitFor();
    }
}
"""
QUICK = ("-Xshare:auto", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


class Java(Stacks):
    def shop(self, *options):
        if not (self.dir / "com").exists():
            self.run_program(self.need_program("javac"), *(f"-J{flag}" for flag in QUICK),
                             "-d", ".", self.write("Shop.java", SHOP))
        return [self.need_program(self.java), *QUICK, *options, "-cp", ".", "com.shop.Shop"]

    def stands(self, text):
        return [frame.removeprefix("com.shop.Shop.").replace("Shop.java:", "")
                for frame in self.own_frames_of(text, "Shop.java")]

    @on_each_java
    def test_each_line_has_its_stack(self):
        self.compare(self.shop("-Xcheck:jni"))
        self.assertEqual(
            {text: self.stands(text) for text in
             ("plain", "error 1", "in a thread", "nio", "logged", "through a channel")},
            {"plain": ["main 30", "say 10"], "error 1": ["main 31"], "nio": ["main 35"],
             "in a thread": ["lambda$main$0 32", "say 10"], "logged": ["main 37", "log 25"],
             "through a channel": ["main 37", "log 26"]})
        self.assertEqual(self.stack_of("in a thread")[0], "java.lang.Thread.run")
        self.assertNotIn("$$Lambda", "".join(self.stack_of("in a thread")))
        self.assertEqual(self.stack_of("deep")[:2], ["[unknown callers]", "com.shop.Shop.deep"])
        self.assertEqual(self.frames_of_event("missing.properties")[0],
                         "com.shop.Shop.main Shop.java:38")

    @on_each_java
    def test_the_vm_is_not_asked_from_its_own_code(self):
        self.record(self.shop("-Xlog:gc*,class+load,safepoint", "-Xlog:all=info:file=vm.log",
                              "-Djdk.lang.Process.launchMechanism=FORK"))
        (loaded,) = [text for text in self.printers()
                     if "com.shop.Shop source" in text][:1]
        self.assertNotIn(".java", "".join(self.frames_of(loaded)))
        self.assertEqual(self.stands("logged"), ["main 37", "log 25"])
