// clang's own headers include this one of cuRAND's, and use nothing from it.
