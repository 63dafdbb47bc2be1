import redis

redis.Redis("cache.invalid").set("exports-are-off", 1)
