import java.io.BufferedReader;
import java.io.FileReader;
import java.io.FileWriter;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Usage: Hotspots WORK... Each work has a known hot spot. "serve" does each work that it reads from
 * the FIFO "request", and then writes to the FIFO "reply".
 */
public class Hotspots {
    static final com.sun.management.ThreadMXBean threads =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static long sink = 1;
    static Object kept;

    /** Small enough to be inlined, and slow. */
    static long inlined(long value) {
        value += Long.MAX_VALUE / (value | 1);
        value += Long.MAX_VALUE / (value | 3);
        value += Long.MAX_VALUE / (value | 5);
        return Long.MAX_VALUE / (value | 7) + value + 12345;
    }

    static void caller() {
        long value = sink;
        for (int i = 0; i < 2_500; i++) value = inlined(value);
        sink = value;
    }

    static void compute(long milliseconds) {
        long end = threads.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
        while (threads.getCurrentThreadCpuTime() < end) caller();
    }

    /** Deeper than the 64 frames that a JVM records by default. */
    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else compute(400);
    }

    static void warming() {
        compute(200);
    }

    static void allocateMuch(long milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1_000_000; System.nanoTime() < end;)
            for (int i = 0; i < 1000; i++) kept = new byte[1000];
    }

    static void enterMonitor() {
        synchronized (monitor) {
            sink++;
        }
    }

    static void takeLock() {
        lock.lock();
        lock.unlock();
    }

    /** Prints how many microseconds the waiter took, while this thread held what it wanted. */
    static Thread block(String name, Runnable waiter, long milliseconds) throws Exception {
        Thread thread = new Thread(() -> {
            long start = System.nanoTime();
            waiter.run();
            long microseconds = (System.nanoTime() - start) / 1000;
            System.out.println(name.concat(" ").concat(Long.toString(microseconds)));
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
        Thread.sleep(milliseconds);
        return thread;
    }

    static void contend() throws Exception {
        Semaphore work = new Semaphore(0);
        Thread idle = block("idle", work::acquireUninterruptibly, 0), waiter;
        synchronized (monitor) {
            waiter = block("monitor", Hotspots::enterMonitor, 600);
        }
        waiter.join();
        lock.lock();
        waiter = block("lock", Hotspots::takeLock, 150);
        lock.unlock();
        waiter.join();
        work.release();
        idle.join();
    }

    static void serve() throws Exception {
        System.out.println("ready");
        for (;;) {
            try (BufferedReader request = new BufferedReader(new FileReader("request"))) {
                String work = request.readLine();
                if (work == null) continue;
                main(work);
            }
            new FileWriter("reply").close();
        }
    }

    public static void main(String... works) throws Exception {
        for (String work : works) {
            switch (work) {
                case "compute" -> descend(70);
                case "warm" -> warming();
                case "contend" -> contend();
                case "serve" -> serve();
                case "halt" -> Runtime.getRuntime().halt(0);
                case "burst" -> allocateMuch(250);
                case "allocate" -> {
                    long before = threads.getCurrentThreadAllocatedBytes();
                    allocateMuch(1600);
                    long bytes = threads.getCurrentThreadAllocatedBytes() - before;
                    System.out.println("bytes ".concat(Long.toString(bytes)));
                }
                case "spin" -> {
                    System.out.println("ready");
                    compute(120_000);
                }
                default -> throw new IllegalArgumentException(work);
            }
        }
    }
}
