// clang's wrapper includes this header of cuRAND's, which is a package of its own. Nothing else
// needs it unless cuRAND is installed, and then the real one is found first.
#pragma once
