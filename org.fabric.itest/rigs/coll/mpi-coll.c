/* mpi-coll TEST BYTES SECONDS COUNT FILE: times allreduce or allgather as fi_coll does, and checks the result.
 * Around each figure, ranks 0 and 1 bounce a cache line in FILE, which must be empty. */
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TRIES = 4, BOUNCES = 200 };

static _Atomic long *line;
static int reduces, count, rank, ranks;
static double *send, *result;

/* Calls for about so long, and returns the seconds of a call at the slowest rank. */
static double measure(double duration)
{
	double total = 0, each = duration;
	long calls = 0;

	MPI_Barrier(MPI_COMM_WORLD);
	while (total < 0.9 * duration) {
		long batch = (duration - total) / each + 1;
		double took = MPI_Wtime();

		for (long i = 0; i < batch; i++) {
			if (reduces)
				MPI_Allreduce(send, result, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
			else
				MPI_Allgather(send, count, MPI_DOUBLE, result, count, MPI_DOUBLE, MPI_COMM_WORLD);
		}
		took = MPI_Wtime() - took;
		MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
		each = (took > duration / 100 ? took : duration / 100) / batch;
		calls += batch;
		total += took;
	}
	return total / calls;
}

/* Returns the nanoseconds of one crossing in the fastest try. */
static double crossing(void)
{
	static long turn;
	double best = 1e9;

	for (int i = 0; rank < 2 && i < TRIES; i++) {
		double took = MPI_Wtime();

		for (int j = 0; j < BOUNCES; j++, turn += 2) {
			while (atomic_load_explicit(line, memory_order_acquire) != turn + rank) {}
			atomic_store_explicit(line, turn + rank + 1, memory_order_release);
		}
		took = MPI_Wtime() - took;
		best = took < best ? took : best;
	}
	return best * 1e9 / (2 * BOUNCES);
}

static void check(void)
{
	for (long i = 0; i < (long)count * (reduces ? 1 : ranks); i++) {
		if (result[i] != (reduces ? (double)i * ranks + ranks * (ranks - 1) / 2 : i % count + i / count)) {
			fprintf(stderr, "mpi-coll: rank %d has wrong data at element %ld\n", rank, i);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 6) {
		fprintf(stderr, "usage: mpi-coll allreduce|allgather BYTES SECONDS COUNT FILE\n");
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	reduces = !strcmp(argv[1], "allreduce");
	count = atol(argv[2]) / sizeof(double);
	send = calloc(count, sizeof(double));
	result = calloc((size_t)count * (reduces ? 1 : ranks), sizeof(double));
	int file = open(argv[5], O_RDWR);
	line = mmap(NULL, sizeof(*line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (!send || !result || line == MAP_FAILED || ftruncate(file, sizeof(*line)))
		MPI_Abort(MPI_COMM_WORLD, 1);
	for (int i = 0; i < count; i++)
		send[i] = i + rank;

	measure(0.1);
	check();
	for (int left = atoi(argv[4]); left > 0; left--) {
		double before = crossing();
		double seconds = measure(atof(argv[3]));
		double after = crossing();

		if (rank == 0)
			printf("mpi-coll %s %s %.1f ns %.0f %.0f\n", argv[1], argv[2], seconds * 1e9, before, after);
	}
	return MPI_Finalize();
}
