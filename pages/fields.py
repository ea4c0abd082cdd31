import streamlit as st

st.title("Fields")
