<?xml version="1.0"?>
<net name="version_10" version="10">
  <layers>
    <layer id="0" name="half" type="Parameter" version="opset1">
      <data shape="2" element_type="f16"/>
      <output><port id="0" precision="FP16"><dim>2</dim></port></output>
    </layer>
    <layer id="1" name="sizes" type="ShapeOf" version="opset3">
      <data output_type="i64"/>
      <input><port id="0"><dim>2</dim></port></input>
      <output><port id="1" precision="I64"><dim>1</dim></port></output>
    </layer>
    <layer id="2" name="negated" type="Negative" version="opset1">
      <input><port id="0"><dim>2</dim></port></input>
      <output><port id="1" precision="FP16"><dim>2</dim></port></output>
    </layer>
    <layer id="3" name="out_0" type="Result" version="opset1">
      <input><port id="0"><dim>1</dim></port></input>
    </layer>
    <layer id="4" name="out_1" type="Result" version="opset1">
      <input><port id="0"><dim>2</dim></port></input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
    <edge from-layer="1" from-port="1" to-layer="3" to-port="0"/>
    <edge from-layer="2" from-port="1" to-layer="4" to-port="0"/>
  </edges>
</net>
