#define FACTOR 1001
