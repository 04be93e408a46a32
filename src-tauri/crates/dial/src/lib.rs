//! One connection, direct or through a proxy, reported hop by hop.
