; run: build -o -

%unknown = type opaque

declare %unknown @f()
