// What a program can see of how it was started, and writes from awkward places.
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.TreeSet;

public class Observers {
    static void overflow() {
        try {
            overflow();
        } catch (StackOverflowError full) {
            new java.io.File("missing").exists();
        }
    }

    public static void main(String[] words) throws Exception {
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.out.println(new TreeSet<>(System.getenv().keySet()));
        new java.io.File("missing").exists();
        overflow();
        var threads = new ArrayList<Thread>();
        for (int i = 0; i < 4; i++)
            threads.add(new Thread(() -> {
                for (int line = 0; line < 300; line++)
                    System.out.println("from a thread");
            }));
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            System.gc();
            thread.join();
        }
        new ProcessBuilder("echo", "child").inheritIO().start().waitFor();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("at the end")));
        Thread.currentThread().interrupt();
        System.out.println(Thread.interrupted());
        new java.io.FileInputStream("missing");
    }
}
