# Prepares a header for Doxygen, and keeps its line numbers.

# A plain comment that follows "#pragma once" and an empty line describes the header.
NR == 2 { second = $0; next }
NR == 3 { opening = /^\/\/ /; print (opening ? "/// @file" : second) }
opening && /^\/\/ / { print "/" $0; next }
{ opening = 0 }

# Friend classes are internal, and Doxygen's own switch hides operator== with them.
/^ *template <[^>]*>$/ { held = $0; getline; print (/^ *friend (class|struct) / ? "" : held) }
/^ *friend (class|struct) / { print ""; next }
{ print }
