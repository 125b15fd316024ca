package scenes;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait in every way, and with an argument one that is busy, until stdin is closed. */
public class Bank {
    static class Account {}

    static final Account first = new Account(), second = new Account();
    static final ReentrantLock left = new ReentrantLock(), right = new ReentrantLock();
    static final CyclicBarrier all = new CyclicBarrier(4);
    static volatile long sum;

    interface Job {
        void run() throws Exception;
    }

    static void transfer(Account from, Account to) throws Exception {
        synchronized (from) {
            all.await();
            synchronized (to) { sum++; } // enters
        }
    }

    static void cross(ReentrantLock from, ReentrantLock to) throws Exception {
        from.lock();
        all.await();
        to.lock(); // parks
    }

    static void idle(Object bell) throws Exception {
        synchronized (bell) { bell.wait(); } // waits
    }

    static long mix(long value) {
        return value * 31 + Long.toString(value).length(); // mixes
    }

    static void spin() {
        while (true) sum = mix(sum); // spins
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try { job.run(); } catch (Exception e) { throw new Error(e); }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        Thread there = start("there, with a name too long for the kernel", () -> transfer(first, second));
        start("back \u2190", () -> transfer(second, first));
        start("left", () -> cross(left, right));
        start("right", () -> cross(right, left));
        start("idle", () -> idle(new Account()));
        start("joiner", there::join);
        if (arguments.length > 0) start("busy", Bank::spin);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) // reads
            System.out.println("answer"); // prints
        System.out.println("done");
        System.exit(7);
    }
}
