"""A small Spark job that keeps two executors busy, in the JVM and in Python."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("perfmnt-test").getOrCreate()
numbers = spark.range(0, 6_000_000, numPartitions=8)
groups = numbers.selectExpr("crc32(sha2(cast(id as string), 256)) % 10 as digit").groupBy("digit")
print("rows", sum(row["count"] for row in groups.count().collect()))
print("squares", spark.sparkContext.parallelize(range(1000), 2).map(lambda n: n * n).sum())
spark.stop()
