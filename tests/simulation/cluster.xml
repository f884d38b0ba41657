<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 nodes on a non-blocking switch: 100 Gbit/s each way, and 2 microseconds from node to node. -->
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-1023" speed="1Gf" bw="100Gbps" lat="1us"
           sharing_policy="SPLITDUPLEX"/>
</platform>
