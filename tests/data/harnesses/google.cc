#include <benchmark/benchmark.h>

#include <cstdlib>
#include <vector>

template <typename T, int Step> static void BM_Fill(benchmark::State &state)
{
	std::vector<T> items(state.range(0));

	for (auto _ : state)
		for (size_t i = 0; i < items.size(); i += Step)
			benchmark::DoNotOptimize(items[i] = i);
	state.SetBytesProcessed(state.iterations() * items.size() * sizeof(T));
	state.counters["misses"] = 0;
	state.counters["slots"] = 1500;
	state.SetComplexityN(state.range(0));
	state.SetLabel("a label");
}
BENCHMARK_TEMPLATE(BM_Fill, int, 1)->Arg(64)->Arg(4096)->Complexity();

static void BM_mean(benchmark::State &state)
{
	if (std::getenv("BREAK"))
		state.SkipWithError("no database");
	for (auto _ : state)
		for (int i = 0; i < 10000; i++)
			benchmark::DoNotOptimize(i);
	state.SetItemsProcessed(state.iterations() * 10000);
}
BENCHMARK(BM_mean)->Unit(benchmark::kMicrosecond);

BENCHMARK_MAIN();
