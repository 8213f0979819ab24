import com.sun.net.httpserver.HttpServer;
import java.io.FileOutputStream;
import java.io.FileWriter;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;

/**
 * Planted PORT CAUSE MILLISECONDS [ARGUMENT]: a server like that of planted.c, or with PORT 0 a
 * command that serves itself once. The clocks are those of the last burst of requests.
 */
public class Planted {
	static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
	static final sun.misc.Unsafe UNSAFE = findUnsafe();
	static final Object LOCK = new Object();
	static final ThreadLocal<Socket> BACKEND = new ThreadLocal<>();
	static final double[] TOTAL = new double[3];
	static String cause, argument;
	static long nanos, count, lastNanos;
	static volatile long sink;
	static Object[] heap;

	static void hotFunction() {
		for (long end = THREADS.getCurrentThreadCpuTime() + nanos; THREADS.getCurrentThreadCpuTime() < end;)
			for (int i = 0; i < 20000; i++)
				sink += i;
	}

	static void callSystem() throws IOException {
		try (RandomAccessFile file = new RandomAccessFile("/dev/urandom", "r")) {
			var buffer = java.nio.ByteBuffer.allocateDirect(1 << 17);
			for (long end = THREADS.getCurrentThreadCpuTime() + nanos; THREADS.getCurrentThreadCpuTime() < end;)
				file.getChannel().read(buffer.clear());
		}
	}

	static void touchPages() {
		final long size = 64 << 20;

		for (long end = THREADS.getCurrentThreadCpuTime() + nanos; THREADS.getCurrentThreadCpuTime() < end;) {
			long memory = UNSAFE.allocateMemory(size);
			for (long offset = 0; offset < size; offset += 2 << 20)
				UNSAFE.putByte(memory + offset, (byte) 1);
			UNSAFE.freeMemory(memory);
		}
	}

	static sun.misc.Unsafe findUnsafe() {
		try {
			var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
			field.setAccessible(true);
			return (sun.misc.Unsafe) field.get(null);
		} catch (ReflectiveOperationException e) {
			throw new IllegalStateException(e);
		}
	}

	static void takeANap() throws InterruptedException {
		Thread.sleep(nanos / 1000000);
	}

	/** Most of the time goes into waiting for the other requests. */
	static long awaitLock() throws InterruptedException {
		long start = System.nanoTime();
		synchronized (LOCK) {
			long waited = System.nanoTime() - start;
			takeANap();
			return waited;
		}
	}

	static void saveIndex() throws IOException {
		try (FileOutputStream out = new FileOutputStream(argument, true)) {
			for (long end = System.nanoTime() + nanos; System.nanoTime() < end;) {
				out.write(0);
				out.getFD().sync();
			}
		}
	}

	static void askBackend() throws IOException {
		if (BACKEND.get() == null)
			BACKEND.set(new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(argument)));
		BACKEND.get().getOutputStream().write(0);
		BACKEND.get().getInputStream().read();
	}

	static java.io.InputStream pipe;

	static void readPipe() throws IOException {
		if (pipe == null)
			pipe = new java.io.FileInputStream(argument);
		pipe.read();
	}

	static void runChild() throws IOException, InterruptedException {
		new ProcessBuilder("sleep", Double.toString(nanos / 1e9)).start().waitFor();
	}

	static double runqueueSeconds() throws IOException {
		return Long.parseLong(Files.readString(Path.of("/proc/thread-self/schedstat")).split(" ")[1]) / 1e9;
	}

	static long lastServingDelay;

	/** Of all threads that serve requests, since the last call: they also wait as they wake up. */
	static double servingRunqueueSeconds() throws IOException {
		long before = lastServingDelay;

		lastServingDelay = 0;
		try (var tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
			for (Path task : tasks)
				if (Files.readString(task.resolve("comm")).matches("(?s)(pool-|HTTP-Dispatcher).*"))
					lastServingDelay += Long.parseLong(Files.readString(task.resolve("schedstat")).split(" ")[1]);
		}
		return (lastServingDelay - before) / 1e9;
	}

	/** Of the thread that collects under -XX:+UseSerialGC. */
	static Path vmThread;

	static double gcCpuSeconds() throws IOException {
		if (vmThread == null)
			try (var tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
				for (Path task : tasks)
					if (Files.readString(task.resolve("comm")).startsWith("VM Thread"))
						vmThread = task.resolve("schedstat");
			}
		return Long.parseLong(Files.readString(vmThread).split(" ")[0]) / 1e9;
	}

	static double cpuSeconds() throws IOException {
		return cause.equals("gc") ? gcCpuSeconds() : THREADS.getCurrentThreadCpuTime() / 1e9;
	}

	static void plant() throws IOException, InterruptedException {
		double runqueue = runqueueSeconds(), cpu = cpuSeconds();
		long start = System.nanoTime(), waited = -1;

		switch (cause) {
		case "hot", "neighbour": hotFunction(); break;
		case "syscalls": callSystem(); break;
		case "faults": touchPages(); break;
		case "gc": System.gc(); break;
		case "sleep": takeANap(); break;
		case "lock": waited = awaitLock(); break;
		case "fsync": saveIndex(); break;
		case "backend": askBackend(); break;
		case "pipe": readPipe(); break;
		case "child": runChild(); break;
		default: break;
		}
		long end = System.nanoTime();
		double[] clocks = { (waited < 0 ? end - start : waited) / 1e9, cpuSeconds() - cpu, runqueueSeconds() - runqueue };
		synchronized (TOTAL) {
			if (cause.equals("neighbour"))
				clocks[2] = servingRunqueueSeconds();
			if (start - lastNanos > 150000000) {
				java.util.Arrays.fill(TOTAL, 0);
				count = 0;
			}
			for (int i = 0; i < 3; i++)
				TOTAL[i] += clocks[i];
			count++;
			lastNanos = end;
		}
	}

	static void printClocks() {
		try (FileWriter out = new FileWriter(System.getenv().getOrDefault("CLOCKS", "/dev/stdout"), true)) {
			out.write(TOTAL[0] / count + " " + TOTAL[1] / count + " " + TOTAL[2] / count + "\n");
		} catch (IOException e) {
			throw new IllegalStateException(e);
		}
	}

	public static void main(String[] args) throws Exception {
		cause = args[1];
		nanos = Long.parseLong(args[2]) * 1000000;
		argument = args.length > 3 ? args[3] : null;
		heap = new Object[100000];
		java.util.Arrays.setAll(heap, i -> new long[2]);
		if (args[0].equals("0")) {
			plant();
			printClocks();
			System.exit(0);
		}
		System.setProperty("sun.net.httpserver.nodelay", "true");
		HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 0);
		server.createContext("/", exchange -> {
			try {
				plant();
			} catch (InterruptedException e) {
				throw new IOException(e);
			}
			exchange.sendResponseHeaders(200, -1);
			exchange.close();
		});
		server.setExecutor(Executors.newFixedThreadPool(8));
		Runtime.getRuntime().addShutdownHook(new Thread(Planted::printClocks));
		server.start();
		// Methods have names only once they are compiled.
		try (Socket self = new Socket(InetAddress.getLoopbackAddress(), server.getAddress().getPort())) {
			for (int i = 0; i < 40; i++) {
				self.getOutputStream().write("GET / HTTP/1.1\r\n\r\n".getBytes());
				self.getInputStream().read(new byte[1000]);
			}
		}
		lastNanos = 0;
		System.out.println("ready");
	}
}
