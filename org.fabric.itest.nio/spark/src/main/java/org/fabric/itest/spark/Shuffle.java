package org.fabric.itest.spark;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/**
 * Shuffles between two executor JVMs, and fetches the blocks again and again. For each fetch it prints the bytes that came from
 * the other executor, the milliseconds for which tasks waited for them, and those that the whole stage took.
 *
 * <p>Usage: Shuffle PARTITIONS BLOCK_BYTES FETCHES
 */
public final class Shuffle {
    private static final int MAX_RECORD = 64 << 10;

    private Shuffle() {}

    /** Runs the job, and throws if a byte is wrong. */
    public static void main(String[] arguments) throws Exception {
        int partitions = Integer.parseInt(arguments[0]);
        int blockBytes = Integer.parseInt(arguments[1]);
        int size = Math.min(blockBytes, MAX_RECORD);
        int records = partitions * partitions * (blockBytes / size);
        SparkConf settings = new SparkConf().setAppName("shuffle").setMaster("local-cluster[2,1,1024]");
        try (JavaSparkContext spark = new JavaSparkContext(settings)) {
            Totals totals = new Totals();
            spark.sc().addSparkListener(totals);
            JavaPairRDD<Integer, byte[]> shuffled = spark.parallelize(
                            IntStream.range(0, records).boxed().toList(), partitions)
                    .mapToPair(key -> new Tuple2<>(key, record(key, size)))
                    .partitionBy(new HashPartitioner(partitions));
            for (int round = Integer.parseInt(arguments[2]); round > 0; round--) {
                long start = System.nanoTime();
                long intact = shuffled.filter(pair -> Arrays.equals(pair._2(), record(pair._1(), size)))
                        .count();
                if (intact != records) {
                    throw new IllegalStateException("only " + intact + " of " + records + " records are intact");
                }
                long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
                spark.sc().listenerBus().waitUntilEmpty();
                System.out.println(
                        "fetched " + totals.bytes.getAndSet(0) + " " + totals.millis.getAndSet(0) + " " + millis);
            }
        }
    }

    private static byte[] record(int key, int size) {
        byte[] bytes = new byte[size];
        Arrays.fill(bytes, (byte) key);
        bytes[key % size] = (byte) ~key;
        return bytes;
    }

    private static final class Totals extends SparkListener {
        final AtomicLong bytes = new AtomicLong();
        final AtomicLong millis = new AtomicLong();

        @Override
        public void onTaskEnd(SparkListenerTaskEnd task) {
            if (task.taskMetrics() != null) {
                ShuffleReadMetrics read = task.taskMetrics().shuffleReadMetrics();
                bytes.addAndGet(read.remoteBytesRead());
                millis.addAndGet(read.fetchWaitTime());
            }
        }
    }
}
