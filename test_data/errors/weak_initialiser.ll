; run: build -o -

@g = extern_weak global i32 1
